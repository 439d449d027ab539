"""Plots that overlay several discriminants: ROC, efficiency and calibration."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hepnets.data.rows import Predictions
from hepnets.jets.figures.binned import Profile
from hepnets.jets.metrics.classification import scores_for
from hepnets.jets.metrics.digest import Digest
from hepnets.jets.metrics.roc import CURVE_EFFICIENCIES, Roc, first_reaching
from hepnets.reporting.bootstrap import ratio
from hepnets.reporting.content import Plot
from hepnets.reporting.style import literal, new_plot


@dataclass(frozen=True)
class Discriminant:
    """One score for telling a class from the rest."""

    label: str
    jets: Digest
    columns: Predictions
    signal: int
    cut: float | None  # keeps half of the signal in the validation set

    @property
    def scores(self) -> np.ndarray:
        return scores_for(self.signal, self.jets, self.columns)

    @property
    def is_signal(self) -> np.ndarray:
        return self.jets.labels == self.signal


@dataclass(frozen=True)
class Panel:
    """Discriminants that are overlaid in the same plots."""

    title: str
    discriminants: Sequence[Discriminant]


def roc_plot(panel: Panel, observables: dict[str, np.ndarray]) -> Plot:
    """Rejection against efficiency. For scale, a plain cut on each observable is drawn in grey."""
    figure, axes = new_plot("Signal efficiency", "Background rejection")

    def draw(label: str, roc: Roc, **style: Any) -> None:
        points = np.unique(first_reaching(roc.signal, CURVE_EFFICIENCIES))
        rejection = ratio(np.ones(len(points)), roc.background[points])
        legend = literal(f"{label} (AUC {roc.auc:.3f})")
        axes.plot(roc.signal[points], rejection, label=legend, **style)

    for one in panel.discriminants:
        draw(one.label, Roc.of(one.scores, one.is_signal, one.jets.weights))
    first = panel.discriminants[0]
    for (name, values), dashes in zip(observables.items(), ("--", ":"), strict=False):
        roc = Roc.of(values, first.is_signal, first.jets.weights)
        if roc.auc < 0.5:
            roc = Roc.of(-values, first.is_signal, first.jets.weights)
        draw(name, roc, color="grey", linestyle=dashes)
    axes.set(xlim=(0, 1), yscale="log", title=literal(panel.title))
    axes.set_ylim(bottom=1)
    axes.legend(loc="upper right")
    return Plot(figure, "Rejection is 1 / background efficiency. Higher is better.")


def efficiency_plot(panel: Panel, values: np.ndarray, xlabel: str) -> Plot:
    figure, axes = new_plot(xlabel, "Efficiency")
    for index, one in enumerate(panel.discriminants):
        if one.cut is None:
            continue
        passes = one.scores >= one.cut
        for rows, style in ((~one.is_signal, "-"), (one.is_signal, "--")):
            Profile.of(values, passes, one.jets.weights, rows).draw(axes, c=f"C{index}", ls=style)
        axes.plot([], color=f"C{index}", label=literal(one.label))
    axes.plot([], color="grey", ls="--", label="signal")
    axes.plot([], color="grey", label="background")
    axes.set(ylim=(0, 1.25), yticks=np.linspace(0, 1, 6), title=literal(panel.title))
    axes.legend(loc="upper center", ncols=4, columnspacing=1)
    return Plot(
        figure,
        "At the cut that kept half of the validation signal. "
        "A background curve that is not flat sculpts this spectrum.",
    )


def calibration_plot(panel: Panel) -> Plot:
    figure, axes = new_plot("Score", "Fraction of jets in the class")
    axes.axline((0, 0), slope=1, color="grey", linewidth=1, linestyle=":")
    for one in panel.discriminants:
        Profile.of(one.scores, one.is_signal, one.jets.weights).draw(axes, label=literal(one.label))
    axes.set(xlim=(0, 1), ylim=(0, 1), title=literal(panel.title))
    axes.legend(loc="upper left")
    return Plot(figure, "On the diagonal, a score is a probability for this mixture of classes.")
