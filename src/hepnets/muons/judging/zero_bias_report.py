"""The report of a zero-bias rate."""

import numpy as np

from hepnets.core.files import Json
from hepnets.muons.judging import deployed
from hepnets.muons.judging.drawing import make_logarithmic, style_of, values_of
from hepnets.muons.judging.zero_bias import ORBIT_KHZ, SINGLE_MUON_MODES
from hepnets.reporting.content import Plot, Section, Table, shown
from hepnets.reporting.style import legend_above, new_plot

_TITLES = {
    "all": "All tracks",
    "single_muon": f"Single-muon quality (modes {', '.join(map(str, SINGLE_MUON_MODES))})",
}


def section(model: str, metrics: Json) -> Section:
    points = metrics["zero_bias"]
    text = (
        f"The share of events with a track that passes, times {ORBIT_KHZ} kHz, times the colliding "
        "bunches. The deployed trigger is cut at the nominal threshold, and the model where it "
        "passed 90% of its validation tracks there. The two need not be equally efficient on "
        "collisions: evaluate matched muons too. The rates hold only for events that no trigger "
        "chose, and for the pile-up of these."
    )
    items = [part(model, points, group) for part in (_plot, _table) for group in _TITLES]
    return Section("Zero-bias rate", items, text)


def _plot(model: str, points: Json, group: str) -> Plot:
    figure, axes = new_plot("pT threshold (GeV)", "Rate (kHz)")
    for index, (label, name) in enumerate(
        {model: "rate_khz", deployed.NAME: "deployed_khz"}.items()
    ):
        rate, error = values_of(points[group], name)
        rate[rate == 0] = np.nan
        axes.errorbar(points["threshold_gev"], rate, error, **style_of(index, label))
    make_logarithmic(axes, "y")
    legend_above(figure)
    caption = f"{_TITLES[group]}. A threshold that no event passes has no point."
    return Plot(figure, caption, f"zero-bias rate, {group}")


def _table(model: str, points: Json, group: str) -> Table:
    rows = []
    for place, threshold in enumerate(points["threshold_gev"]):
        point = {name: values[place] for name, values in points[group].items()}
        point["cut_gev"] = points["cut_gev"][place]
        names = ("cut_gev", "rate_khz", "deployed_khz", "rate_ratio")
        rows.append([str(threshold), *(shown(point, name) for name in names)])
    header = ("threshold (GeV)", "cut (GeV)", f"{model} (kHz)", "deployed (kHz)", "ratio")
    return Table(_TITLES[group], header, rows)
