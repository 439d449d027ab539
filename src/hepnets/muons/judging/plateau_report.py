"""The report's sections on hard muons: their efficiency, their width, and displaced ones."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes

from hepnets.core.files import Json
from hepnets.muons.judging import displaced
from hepnets.muons.judging.binned import MIN_TRACKS_FOR_QUANTILES
from hepnets.muons.judging.drawing import (
    GUIDE_LINE,
    Models,
    draw_bins,
    draw_rows,
    ends_of,
    make_logarithmic,
    pooled,
    style_of,
    values_of,
)
from hepnets.muons.judging.plateau import HARD_GEV, SOFT_GEV
from hepnets.muons.tracks import mode_name
from hepnets.reporting.content import Plot, Section, Table, figures_table
from hepnets.reporting.style import legend_above, new_plot

_EFFICIENCY = f"Efficiency above {HARD_GEV} GeV"
_TRACKS_IN_A_POINT = 80  # which tell 95% from 90%


def plateau_section(models: Models) -> Section | None:
    plateaus = {
        model: metrics["plateau"]
        for model, metrics in models.items()
        if metrics["plateau_efficiency_tracks"] >= MIN_TRACKS_FOR_QUANTILES
    }
    columns = {
        "plateau efficiency (%)": ("plateau_efficiency", 100),
        f"under {SOFT_GEV} GeV, passing (%)": ("soft_passing", 100),
        "width": ("width", 1),
        "median pT / true": ("scale", 1),
    }
    plots = [*_efficiency_plots(plateaus), *_curvature_plots(models), *_ratio_plot(models)]
    text = (
        f"The plateau efficiency is the share of muons above {HARD_GEV} GeV that pass the 22 GeV "
        "cut, among those that made a track. The width is half the central 68% of predicted / true "
        "pT at 25–50 GeV. A misalignment makes one charge look softer than it is and the other "
        "harder, differently in each endcap and around φ."
    )
    return (
        Section("Hard muons", [figures_table("", models, columns), *plots], text) if plots else None
    )


def _efficiency_plots(plateaus: Models) -> Iterator[Plot]:
    if not plateaus:
        return
    first = next(iter(plateaus.values()))
    rows = {
        "by_mode": ("mode", list(map(mode_name, first["by_mode"]["mode"]))),
        "by_side": ("charge and endcap", first["by_side"]["side"]),
    }
    for group, (title, names) in rows.items():
        tracks = np.array(first[group]["efficiency_tracks"])
        if len(shown := np.flatnonzero(tracks >= MIN_TRACKS_FOR_QUANTILES)[::-1]):
            figure, axes = new_plot(_EFFICIENCY, "")
            values = {
                m: values_of(one[group], "efficiency")[:, shown] for m, one in plateaus.items()
            }
            draw_rows(axes, [f"{names[row]}\n{tracks[row]:,} tracks" for row in shown], values)
            figure.set_figheight(max(figure.get_figheight(), 0.5 * len(shown)))
            axes.set_xlim(right=min(axes.get_xlim()[1], 1.005))
            legend_above(figure)
            caption = f"By {title}, where there are {MIN_TRACKS_FOR_QUANTILES} tracks or more."
            yield Plot(figure, caption, f"plateau efficiency by {title}")
    for group, label in {"by_eta": "True |η|", "by_phi": "True φ (degrees)"}.items():
        if any(first[group]["efficiency_tracks"]):
            figure, axes = new_plot(label, _EFFICIENCY)
            _draw_efficiencies(axes, {model: one[group] for model, one in plateaus.items()})
            legend_above(figure)
            yield Plot(figure, f"Each point holds {_TRACKS_IN_A_POINT} tracks or more, if it can.")


def _draw_efficiencies(axes: Axes, models: Models) -> None:
    for index, (model, bins) in enumerate(models.items()):
        draw_bins(axes, *pooled(bins, "efficiency", _TRACKS_IN_A_POINT), style_of(index, model))
    axes.set_ylim(top=min(axes.get_ylim()[1], 1.005))


def _curvature_plots(models: Models) -> Iterator[Plot]:
    for endcap, sign in {"plus": "+", "minus": "−"}.items():
        offsets = {m: one.get("curvature_offset", {}).get(endcap) for m, one in models.items()}
        if any(bins and np.isfinite(values_of(bins, "bias")).any() for bins in offsets.values()):
            figure, axes = new_plot(
                f"True φ (degrees), {sign} endcap", "Median error of q/pT (1/TeV)"
            )
            _draw_quantiles(axes, offsets, "bias")
            axes.axhline(0, **GUIDE_LINE)
            legend_above(figure)
            caption = (
                f"Above {HARD_GEV} GeV. It is zero in an aligned detector. A muon of 40 GeV has "
                "25 per TeV."
            )
            yield Plot(figure, caption, f"error of q over pT, {endcap} endcap")


def _draw_quantiles(axes: Axes, models: Json, name: str) -> None:
    for index, (model, bins) in enumerate(models.items()):
        if bins and name in bins:
            draw_bins(axes, ends_of(bins), values_of(bins, name), style_of(index, model))


def _ratio_plot(models: Models) -> Iterator[Plot]:
    if not any(np.isfinite(values_of(metrics, "width")[0]) for metrics in models.values()):
        return
    figure, axes = new_plot("Predicted / true pT, at 25–50 GeV", "Tracks")
    for index, (model, metrics) in enumerate(models.items()):
        style = {key: style_of(index, model)[key] for key in ("color", "label", "linestyle")}
        axes.stairs(metrics["by_ratio"]["tracks"], metrics["by_ratio"]["edges"], **style)
    make_logarithmic(axes, "x")
    axes.axvline(1, **GUIDE_LINE)
    legend_above(figure)
    caption = "The outer bins hold all that lie beyond. A deployed trigger's scale is divided out."
    yield Plot(figure, caption)


def displaced_section(models: Models) -> Section | None:
    if "displaced" not in next(iter(models.values())):
        return None
    found = {model: metrics["displaced"] for model, metrics in models.items()}
    binned = {model: one["by_dxy"] for model, one in found.items()}
    first = next(iter(found.values()))
    items: list[Plot | Table] = []
    if not first["no_cut"] and any(first["by_dxy"]["efficiency_tracks"]):
        figure, axes = new_plot("True |dxy| (cm)", _EFFICIENCY)
        _draw_efficiencies(axes, binned)
        axes.set_ylim(0, 1.05)
        legend_above(figure)
        items.append(Plot(figure, "At equal rate on prompt muons."))
    if any(np.isfinite(np.array(b.get("resolution", []), float)).any() for b in binned.values()):
        figure, axes = new_plot("True |dxy| (cm)", "Resolution of dxy (cm)")
        _draw_quantiles(axes, binned, "resolution")
        axes.set_ylim(bottom=0)
        legend_above(figure)
        items.append(Plot(figure, "Half the central 68% of predicted − true dxy."))
    columns = {
        "cut (GeV)": ("cut_gev", 1),
        "efficiency at {}–{} cm (%)".format(*displaced.QUOTED_CM): ("efficiency", 100),
        "dxy resolution (cm)": ("resolution", 1),
    }
    text = (
        f"Of muons above {HARD_GEV} GeV that made a track. Each model is cut so that it passes "
        f"{displaced.PROMPT_RATE:.0%} of the prompt muons (|dxy| under {displaced.PROMPT_CM} cm), "
        "weighted to a real spectrum."
    )
    if reason := first["no_cut"]:
        text += f" There is no such cut, as the prompt sample has {reason}: add a prompt file."
    return Section("Displaced muons", [figures_table("", found, columns), *items], text)
