"""The report of a regression."""

from collections.abc import Mapping

import numpy as np

from hepnets.jets.figures.binned import bin_means, draw_profile, equal_count_bins
from hepnets.jets.metrics import shown
from hepnets.jets.metrics.digest import Digest
from hepnets.jets.metrics.regression import residuals
from hepnets.reporting.content import Plot, Section, Table
from hepnets.reporting.style import literal, new_plot
from hepnets.training.bootstrap import ratio
from hepnets.training.protocols import Outcome

Residuals = dict[str, np.ndarray]  # by model

_FIGURES = {"rmse": "RMSE", "mae": "MAE", "bias": "bias", "r2": "R²"}


def regression_sections(jets: Digest, outcomes: Mapping[str, Outcome]) -> list[Section]:
    sections, weights = [], jets.weights
    for target, truth in jets.targets.items():
        misses = {model: residuals(jets, out.columns, target) for model, out in outcomes.items()}
        rows = [
            [model, *(shown(outcome.metrics["targets"][target], name) for name in _FIGURES)]
            for model, outcome in outcomes.items()
        ]
        items: list[Plot | Table] = [
            _distribution(target, misses, weights),
            _bias(target, truth, misses, weights),
            _resolution(target, truth, misses, weights),
            Table("", ["model", *_FIGURES.values()], rows),
        ]
        sections.append(Section(f"Residuals of {target}", items))
    return sections


def _distribution(target: str, misses: Residuals, weights: np.ndarray) -> Plot:
    figure, axes = new_plot(literal(f"Predicted − true {target}"), "Fraction of jets")
    reach = max(float(np.quantile(np.abs(miss), 0.99)) for miss in misses.values()) or 1.0
    for model, miss in misses.items():
        sums, edges = np.histogram(miss.clip(-reach, reach), 51, (-reach, reach), weights=weights)
        axes.stairs(ratio(sums, weights.sum()), edges, label=literal(model), linewidth=1.6)
    axes.legend()
    return Plot(figure, "The outermost bins include everything beyond them.")


def _bias(target: str, truth: np.ndarray, misses: Residuals, weights: np.ndarray) -> Plot:
    figure, axes = new_plot(literal(f"True {target}"), "Mean residual")
    axes.axhline(0, color="grey", linewidth=1, linestyle=":")
    for model, miss in misses.items():
        draw_profile(axes, truth, miss, weights, label=literal(model))
    axes.legend()
    return Plot(figure, "The bias, in bins of the true value.")


def _resolution(target: str, truth: np.ndarray, misses: Residuals, weights: np.ndarray) -> Plot:
    figure, axes = new_plot(literal(f"True {target}"), "Standard deviation of the residual")
    bins = equal_count_bins(truth)
    centres = bin_means(bins, truth, np.abs(weights))
    for model, miss in misses.items():
        variance = bin_means(bins, (miss - bin_means(bins, miss, weights)[bins]) ** 2, weights)
        axes.plot(centres, np.sqrt(variance.clip(min=0)), marker="o", label=literal(model))
    axes.set_ylim(bottom=0)
    axes.legend()
    return Plot(figure, "The resolution, in bins of the true value.")
