"""ROC curves, the distributions of the scores, and their calibration."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hepnets.jets.figures.binned import Profile, Spectrum
from hepnets.jets.figures.overtraining import Scored
from hepnets.jets.figures.panels import Panel
from hepnets.jets.metrics.digest import Digest
from hepnets.jets.metrics.roc import (
    BAND_EFFICIENCIES,
    CURVE_EFFICIENCIES,
    Roc,
    first_reaching,
    mistag_band,
)
from hepnets.reporting.bootstrap import ratio
from hepnets.reporting.content import Plot
from hepnets.reporting.style import legend_above, literal, new_plot
from hepnets.training.protocols import Outcome

_PLAIN_CUTS = (("multiplicity", "multiplicity", "--"), ("mass_gev", "ungroomed mass", ":"))
_SCORE_EDGES = np.linspace(0, 1, 21)


def roc_plot(jets: Digest, panel: Panel) -> Plot:
    """Rejection against efficiency for one class. For scale, plain cuts are drawn in grey."""
    figure, axes = new_plot("Signal efficiency", "Background rejection")
    names = jets.class_names
    is_signal = jets.labels == (signal := names.index(panel.name))

    def draw(label: str, roc: Roc, **style: Any) -> None:
        points = np.unique(first_reaching(roc.signal, CURVE_EFFICIENCIES))
        legend = literal(f"{label} (AUC {roc.auc:.3f})")
        axes.plot(roc.signal[points], ratio(1, roc.background[points]), label=legend, **style)

    for index, (label, (outcome, _)) in enumerate(panel.curves.items()):
        scores = jets.scores(outcome.columns, signal)
        draw(label, roc := Roc.of(scores, is_signal, jets.weights), color=f"C{index}")
        band = ratio(1, mistag_band(roc, scores, is_signal, jets.bootstrap))
        axes.fill_between(BAND_EFFICIENCIES, *band, color=f"C{index}", alpha=0.25, linewidth=0)
    for name, label, dashes in _PLAIN_CUTS:
        roc = Roc.of(jets.observables[name], is_signal, jets.weights)
        if roc.auc < 0.5:
            roc = Roc.of(-jets.observables[name], is_signal, jets.weights)
        draw(label, roc, color="grey", linestyle=dashes)
    rest = names[1 - signal] if len(names) == 2 else "the rest"
    axes.update_datalim([(1, 1), (1, 10)])  # also where no background passes, and no curve shows
    axes.set(xlim=(0, 1), yscale="log", title=literal(f"{panel.name} against {rest}"))
    axes.set_ylim(bottom=1)
    legend_above(figure)
    caption = (
        "Rejection is 1 / background efficiency. A band is the 68% interval, and ends where "
        "too little background passes to bound it."
    )
    return Plot(figure, caption, f"roc {panel.name}")


def score_plot(
    jets: Digest, model: str, outcome: Outcome, drawn: Sequence[int], training: Scored | None
) -> Plot:
    """The scores of the judged jets as steps, and over them those of training jets as points."""
    names = jets.class_names
    signal = names.index(outcome.metrics["signal"]) if len(names) == 2 else None
    of_what = "the true class" if signal is None else names[signal]
    figure, axes = new_plot(literal(f"Score for {of_what}"), "Fraction of the class")

    def spectrum(digest: Digest, columns: Any, index: int) -> Spectrum:
        scores = digest.scores(columns, index if signal is None else signal)
        return Spectrum.of(scores, _SCORE_EDGES, digest.weights, digest.labels == index)

    for colour, index in enumerate(drawn):
        name, style = literal(names[index]), {"color": f"C{colour}"}
        (found := spectrum(jets, outcome.columns, index)).draw(axes, label=name, **style)
        if found.is_peaked:
            axes.set_yscale("log")
        if training:
            spectrum(*training, index).draw_points(axes, gid=f"{name}, training", **style)
    axes.set(xlim=(0, 1), title=literal(model))
    legend_above(figure)
    points = " Points are training jets: they stand apart if the model is overtrained."
    return Plot(
        figure, "The scores of each true class." + points * bool(training), f"scores {model}"
    )


def calibration_plot(jets: Digest, panel: Panel) -> Plot:
    figure, axes = new_plot("Score", "Fraction of jets in the class")
    axes.axline((0, 0), slope=1, color="grey", linewidth=1, linestyle=":")
    for label, (outcome, signal) in panel.curves.items():
        scores = jets.scores(outcome.columns, signal)
        Profile.of(scores, jets.labels == signal, jets.weights).draw(axes, label=literal(label))
    axes.set(xlim=(0, 1), ylim=(0, 1), title=literal(panel.name))
    legend_above(figure)
    caption = "On the diagonal, a score is a probability for this mixture of classes."
    return Plot(figure, caption, f"calibration {panel.name}")
