"""Plots that overlay several discriminants: ROC, efficiency and calibration."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hepnets.jets.figures.binned import draw_profile
from hepnets.jets.metrics.roc import Roc
from hepnets.reporting.content import Plot
from hepnets.reporting.style import literal, new_plot
from hepnets.training.bootstrap import ratio

_CURVE_POINTS = 1000


@dataclass(frozen=True)
class Discriminant:
    """One score for telling a class from the rest."""

    label: str
    scores: np.ndarray
    is_signal: np.ndarray
    cut: float | None = None  # keeps half of the signal in the validation set


@dataclass(frozen=True)
class Panel:
    """Discriminants that share their plots."""

    title: str
    discriminants: Sequence[Discriminant]
    weights: np.ndarray


def roc_plot(panel: Panel, observables: dict[str, np.ndarray]) -> Plot:
    """`observables` are drawn as plain cuts on the first discriminant's class, for scale."""
    figure, axes = new_plot("Signal efficiency", "Background rejection")

    def draw(label: str, roc: Roc, **style: Any) -> None:
        reached = np.maximum.accumulate(roc.signal)
        points = np.searchsorted(reached, np.linspace(0, 1, _CURVE_POINTS))
        points = np.unique(points.clip(max=len(reached) - 1))
        rejection = ratio(np.ones(len(points)), roc.background[points])
        legend = literal(f"{label} (AUC {roc.auc:.3f})")
        axes.plot(roc.signal[points], rejection, label=legend, **style)

    for one in panel.discriminants:
        draw(one.label, Roc.of(one.scores, one.is_signal, panel.weights))
    is_signal = panel.discriminants[0].is_signal
    for (name, values), dashes in zip(observables.items(), ("--", ":"), strict=False):
        either_way = [Roc.of(sign * values, is_signal, panel.weights) for sign in (1, -1)]
        draw(name, max(either_way, key=lambda roc: float(roc.auc)), color="grey", linestyle=dashes)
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
            draw_profile(
                axes, values[rows], passes[rows], panel.weights[rows], c=f"C{index}", ls=style
            )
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
        draw_profile(axes, one.scores, one.is_signal, panel.weights, label=literal(one.label))
    axes.set(xlim=(0, 1), ylim=(0, 1), title=literal(panel.title))
    axes.legend(loc="upper left")
    return Plot(figure, "On the diagonal, a score is a probability for this mixture of classes.")
