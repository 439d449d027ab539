"""The report of a regression."""

from collections.abc import Iterator

import numpy as np

from hepnets.jets.figures.binned import Profile, Spectrum, thinned
from hepnets.jets.figures.panels import FEWEST_JETS, Outcomes
from hepnets.jets.metrics.digest import Digest
from hepnets.jets.metrics.regression import residuals
from hepnets.jets.metrics.summary import TITLES
from hepnets.reporting.content import Plot, Section, figures_table
from hepnets.reporting.style import literal, new_plot

_COLUMNS = {TITLES[name]: (name, 1) for name in ("rmse", "mae", "bias", "r2")}


def regression_sections(jets: Digest, outcomes: Outcomes) -> list[Section]:
    sections = []
    for target in jets.targets:
        figures = {model: outcome.metrics["targets"][target] for model, outcome in outcomes.items()}
        title, table = f"Residuals of {target}", figures_table("", figures, _COLUMNS)
        if len(jets) < FEWEST_JETS:
            sections.append(
                Section(title, [table], f"Too few jets to draw: that needs {FEWEST_JETS}.")
            )
            continue
        plots = _distribution(target, jets, outcomes), *_bias_and_resolution(target, jets, outcomes)
        sections.append(Section(title, [*plots, table]))
    return sections


def _distribution(target: str, jets: Digest, outcomes: Outcomes) -> Plot:
    figure, axes = new_plot(literal(f"Predicted − true {target}"), "Fraction of jets")
    sizes = (np.abs(thinned(residuals(jets, one.columns, target))) for one in outcomes.values())
    reach = max(float(np.quantile(size, 0.99)) for size in sizes) or 1.0
    for model, outcome in outcomes.items():
        misses, edges = residuals(jets, outcome.columns, target), np.linspace(-reach, reach, 52)
        Spectrum.of(misses, edges, jets.weights, slice(None)).draw(axes, label=literal(model))
    axes.legend()
    return Plot(figure, "The outermost bins include everything beyond them.", f"residuals {target}")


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
    yield Plot(bias, "The bias, in bins of the true value.", f"bias {target}")
    yield Plot(resolution, "The resolution, in bins of the true value.", f"resolution {target}")
