"""What cuts on the score do to the spectators' spectra, or without any to the pT and the mass."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes

from hepnets.jets.figures.binned import Profile, Spectrum, edges_on
from hepnets.jets.figures.panels import Outcomes, Panel
from hepnets.jets.metrics.digest import Digest
from hepnets.jets.metrics.sculpting import MISTAGS_PERCENT, passing_cut
from hepnets.jets.metrics.signal import Discriminant, background_of
from hepnets.jets.metrics.summary import FEW_JETS, shown_divergence
from hepnets.reporting.content import Plot, Section, Table, shown
from hepnets.reporting.style import legend_above, literal, new_plot

_OBSERVABLES = {"pt_gev": r"Jet $p_\mathrm{T}$ [GeV]", "mass_gev": "Ungroomed jet mass [GeV]"}
_LOW_MISTAG = 0.1  # below which it lies flat on zero, beside an efficiency on a linear axis


def sculpting_section(jets: Digest, outcomes: Outcomes, panels: Sequence[Panel]) -> Section:
    if not jets.spectators:
        found = (_at_half(jets, panel, name) for panel in panels for name in _OBSERVABLES)
        plots = [plot for plot in found if plot]
        lack = f"Too few jets: this needs a cut at 50% efficiency, and {FEW_JETS} jets of a class."
        text = "--spectators names other columns, such as a groomed mass." if plots else lack
        return Section("Efficiency against jet pT and ungroomed mass", plots, text)
    items: list[Plot | Table] = [_divergence_table(jets, outcomes, panels)]
    for panel in panels:
        for percent in MISTAGS_PERCENT:
            items += _at_mistag(jets, panel, percent)
    text = (
        "The Jensen–Shannon divergence (JSD) between the background that passes a cut and that "
        "which fails it is 0 for one shape and 1 for no overlap. Its floor is what a cut that is "
        "independent of the column gives on this many jets. These cuts are placed on the judged "
        "jets. There is no figure (n/a) and no plot where under ten of them would pass, or where "
        "ties pass twice as many as they should."
    )
    return Section("Sculpting", items, text)


def _divergence_table(jets: Digest, outcomes: Outcomes, panels: Sequence[Panel]) -> Table:
    signals = dict.fromkeys(signal for panel in panels for _, signal in panel.curves.values())
    first = next(iter(outcomes.values())).metrics
    paired = {f"AUC − {first['baseline']}": "auc_difference"} if "baseline" in first else {}
    rows = [
        [spectator, name, model]
        + [shown_divergence(figures, percent) for percent in MISTAGS_PERCENT]
        + [shown(outcome.metrics, key) for key in paired.values()]
        for spectator in jets.spectators
        for name in (jets.class_names[signal] for signal in signals)
        for model, outcome in outcomes.items()
        for figures in [outcome.metrics["classes"][name]["sculpting"][spectator]]
    ]
    divergences = (f"JSD at {percent}% mistag" for percent in MISTAGS_PERCENT)
    return Table("", ["column", "signal", "model", *divergences, *paired], rows)


def _at_mistag(jets: Digest, panel: Panel, percent: int) -> Iterator[Plot]:
    """For each spectator, the spectrum that passes and the rates that make it."""
    passing = {}
    for label, (outcome, signal) in panel.curves.items():
        scores = jets.scores(outcome.columns, *Discriminant.of(signal, jets.class_names))
        rows = jets.against(signal)
        if np.isfinite(cut := passing_cut(scores[rows], jets.weights[rows], percent)):
            passing[label] = scores >= cut
    title = f"{panel.name} at {percent}% mistag"
    for name, values in jets.spectators.items() if passing else ():
        figure, axes = new_plot(literal(name), "Fraction of the background")
        _draw_spectra(axes, jets, panel, passing, values)
        axes.set_title(literal(title))
        legend_above(figure)
        caption = "The background that passes. Without sculpting, it has the shape before the cut."
        yield Plot(figure, caption, f"spectrum {name} {panel.name} mistag {percent}")
        figure, axes = new_plot(literal(name), "Efficiency")
        if not _draw_rates(axes, jets, panel, passing, values, edges_on(axes, values, 15)):
            continue
        axes.axhline(percent / 100, color="grey", linewidth=1, linestyle=":")
        axes.set_title(literal(title))
        legend_above(figure)
        caption = "The rates at the same cut. Without sculpting, the background's is flat."
        yield Plot(figure, caption, f"efficiency {name} {panel.name} mistag {percent}")


def _at_half(jets: Digest, panel: Panel, observable: str) -> Plot | None:
    passing = {
        label: jets.scores(outcome.columns, signal) >= cut
        for label, (outcome, signal) in panel.curves.items()
        if (cut := outcome.calibration["cuts_50"][signal]) is not None
    }
    figure, axes = new_plot(_OBSERVABLES[observable], "Efficiency")
    if not _draw_rates(axes, jets, panel, passing, jets.observables[observable]):
        return None
    axes.set_title(literal(panel.name))
    legend_above(figure)
    caption = (
        "At the cut that kept half of the validation signal. "
        "A background curve that is not flat sculpts this spectrum."
    )
    return Plot(figure, caption, f"efficiency {observable} {panel.name}")


def _draw_spectra(
    axes: Axes, jets: Digest, panel: Panel, passing: dict[str, np.ndarray], values: np.ndarray
) -> None:
    edges, before = edges_on(axes, values, 20), set[tuple]()
    for index, (label, (_, signal)) in enumerate(panel.curves.items()):
        if label not in passing:
            continue
        rows = jets.against(signal)
        if (background := tuple(background_of(signal, jets.class_names))) not in before:
            name = "before the cut" if not before else f"_before the cut on {literal(label)}"
            whole = Spectrum.of(values, edges, jets.weights, rows)
            whole.draw(axes, color="grey", alpha=0.3, fill=True, label=name)
            before.add(background)
        passed = Spectrum.of(values, edges, jets.weights, rows & passing[label])
        passed.draw_points(axes, color=f"C{index}", label=literal(label), ls="-", ds="steps-mid")
    axes.set_ylim(bottom=0)


def _draw_rates(
    axes: Axes,
    jets: Digest,
    panel: Panel,
    passing: dict[str, np.ndarray],
    values: np.ndarray,
    edges: np.ndarray | None = None,
) -> bool:
    """The signal's and the background's passing share by `values`. False if too few jets."""
    styles, lowest = {}, 1.0
    for index, (label, (_, signal)) in enumerate(panel.curves.items()):
        if label not in passing:
            continue
        sides = {"signal": ("--", jets.labels == signal), "background": ("-", jets.against(signal))}
        for side, (dashes, rows) in sides.items():
            if np.count_nonzero(rows) >= FEW_JETS:
                profile = Profile.of(values, passing[label], jets.weights, rows, edges)
                profile.draw(axes, c=f"C{index}", ls=dashes, gid=literal(f"{label}, {side}"))
                styles[side] = dashes
                lowest = min(lowest, passing[label][rows].mean() or 1)
        axes.plot([], color=f"C{index}", label=literal(label))
    for side, dashes in styles.items():
        axes.plot([], color="grey", ls=dashes, label=side)
    axes.set_ylim(0, 1.03)
    if lowest < _LOW_MISTAG:  # linear below the last decade, so that a rate of zero still shows
        axes.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(lowest / 3)), linscale=0.3)
        axes.set_ylim(0, 1.3)
    return any(np.size(line.get_xdata()) for line in axes.lines)
