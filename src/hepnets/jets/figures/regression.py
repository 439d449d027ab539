"""The report of a regression."""

from collections.abc import Iterator, Mapping

import numpy as np

from hepnets.jets.figures.binned import Profile, thinned
from hepnets.jets.metrics import TITLES
from hepnets.jets.metrics.digest import Digest
from hepnets.jets.metrics.regression import residuals
from hepnets.reporting.bootstrap import ratio
from hepnets.reporting.content import Plot, Section, figures_table
from hepnets.reporting.style import literal, new_plot
from hepnets.training.protocols import Outcome

Outcomes = Mapping[str, Outcome]

_COLUMNS = {TITLES[name]: (name, 1) for name in ("rmse", "mae", "bias", "r2")}


def regression_sections(jets: Digest, outcomes: Outcomes) -> list[Section]:
    sections = []
    for target in jets.targets:
        plots = _distribution(target, jets, outcomes), *_bias_and_resolution(target, jets, outcomes)
        figures = {model: outcome.metrics["targets"][target] for model, outcome in outcomes.items()}
        table = figures_table("", figures, _COLUMNS)
        sections.append(Section(f"Residuals of {target}", [*plots, table]))
    return sections


def _distribution(target: str, jets: Digest, outcomes: Outcomes) -> Plot:
    figure, axes = new_plot(literal(f"Predicted − true {target}"), "Fraction of jets")
    sizes = (np.abs(thinned(residuals(jets, one.columns, target))) for one in outcomes.values())
    reach = max(float(np.quantile(size, 0.99)) for size in sizes) or 1.0
    for model, outcome in outcomes.items():
        misses = residuals(jets, outcome.columns, target).clip(-reach, reach)
        sums, edges = np.histogram(misses, 51, (-reach, reach), weights=jets.given_weights)
        axes.stairs(ratio(sums, sums.sum()), edges, label=literal(model), linewidth=1.6)
    axes.legend()
    return Plot(figure, "The outermost bins include everything beyond them.")


def _bias_and_resolution(target: str, jets: Digest, outcomes: Outcomes) -> Iterator[Plot]:
    bias, means = new_plot(literal(f"True {target}"), "Mean residual")
    resolution, spreads = new_plot(literal(f"True {target}"), "Standard deviation of the residual")
    means.axhline(0, color="grey", linewidth=1, linestyle=":")
    for model, outcome in outcomes.items():
        misses = residuals(jets, outcome.columns, target)
        profile = Profile.of(jets.targets[target], misses, jets.weights)
        profile.draw(means, label=literal(model))
        spreads.plot(profile.x, profile.spread, marker="o", label=literal(model))
    spreads.set_ylim(bottom=0)
    means.legend()
    spreads.legend()
    yield Plot(bias, "The bias, in bins of the true value.")
    yield Plot(resolution, "The resolution, in bins of the true value.")
