"""What a model takes: each input's distribution by class, and how much the model relies on it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from hepnets.data.ragged import spread
from hepnets.jets.arrays import IDENTITIES, MASS, collection_of
from hepnets.jets.features import centred
from hepnets.jets.figures.binned import Spectrum, edges_on
from hepnets.jets.figures.panels import Outcomes, drawn_classes
from hepnets.jets.jets import Jets
from hepnets.jets.metrics import Digest, contrasts
from hepnets.jets.metrics.summary import FEW_JETS, TITLES
from hepnets.jets.objectives import judging
from hepnets.jets.particles import PARTICLE_TYPES
from hepnets.jets.taggers.columns import particle_column
from hepnets.jets.taggers.inputs import JetInputs
from hepnets.reporting.content import Plot, Section
from hepnets.reporting.style import legend_above, literal, new_plot, new_small_plots
from hepnets.training.folds import Folds
from hepnets.training.protocols import Outcome

_MOST_JETS = 4096  # each input costs a prediction of them
_REPLICAS = 50  # enough for error bars, and each input and class costs a bootstrap
_IN_A_FIGURE = 4
_MOST_CODES = 16


class Input(NamedTuple):
    name: str
    values: np.ndarray
    offsets: np.ndarray | None  # of each jet's values; None if it has one
    reordered: Callable[[np.ndarray], Jets] | None  # the jets, with the values in another order


def input_section(some: Jets, outcomes: Outcomes) -> Section:
    """From a sample of the judged jets."""
    if len(some) < FEW_JETS:
        return Section("Inputs", [], f"Too few jets to draw the inputs: that needs {FEW_JETS}.")
    some = some[np.sort(np.random.default_rng(0).permutation(len(some))[:_MOST_JETS])]
    everyones: dict[str, Input] = {}
    importances: list[Plot] = []
    for model, outcome in outcomes.items():
        predictor: Any = outcome.predictor
        if isinstance(predictor, Folds):  # a jet stays in its fold, however it is changed
            predictor = replace(predictor, keys=partial(_given_keys, predictor.keys(some)))
        jets = predictor.objective.aligned(predictor.inputs.taken(some, model))
        inputs = [one for one in inputs_of(jets, predictor.inputs) if len(one.values)]
        importances += _importance_plots(model, replace(outcome, predictor=predictor), jets, inputs)
        everyones |= {one.name: one for one in inputs}
    digest, every = Digest.of_truth(jets), list(everyones.values())
    starts = range(0, len(every), _IN_A_FIGURE)
    plots = [_distributions(digest, every[start : start + _IN_A_FIGURE]) for start in starts]
    return Section("Inputs", [*importances, *plots], f"From {len(some):,} of the judged jets.")


def _given_keys(keys: np.ndarray, jets: Jets) -> np.ndarray:
    return keys


def inputs_of(jets: Jets, taken: JetInputs) -> Iterator[Input]:
    """All that a network takes of these jets."""
    if taken.particles or taken.image:
        yield from _momenta(jets)
    if MASS in taken.of_particles:  # which may come from the codes, and is shuffled apart from them
        jets = replace(jets, mass_gev=particle_column(jets, MASS))
    for name in taken.features:
        if name in jets.particle_features:
            yield _named(jets, "particle_features", name, jets.offsets)
        elif name in jets.collection_features:
            offsets = jets.collection_offsets[collection_of(name)]
            yield _named(jets, "collection_features", name, offsets)
        elif name in jets.jet_features:
            yield _named(jets, "jet_features", name, None)
        else:
            yield _of_particles(jets, name, name if name in IDENTITIES else "particle mass [GeV]")
    if taken.observables:
        yield from _observables(jets, taken)


def _momenta(jets: Jets) -> Iterator[Input]:
    _, dy, dphi = centred(jets)

    def moved(order: np.ndarray) -> Jets:
        """Each particle stays with its own jet's axis."""
        rapidity, phi = jets.rapidity + (dy[order] - dy), jets.phi + (dphi[order] - dphi)
        return replace(jets, rapidity=rapidity, phi=phi)

    yield _of_particles(jets, "pt_gev", "particle pT [GeV]")
    yield Input("particle ΔR from the axis", np.hypot(dy, dphi), jets.offsets, moved)
    yield Input("particles in a jet", jets.counts, None, None)


def _of_particles(jets: Jets, field: str, name: str) -> Input:
    values = getattr(jets, field)
    return Input(name, values, jets.offsets, lambda order: replace(jets, **{field: values[order]}))


def _named(jets: Jets, field: str, name: str, offsets: np.ndarray | None) -> Input:
    columns = getattr(jets, field)

    def reordered(order: np.ndarray) -> Jets:
        return replace(jets, **{field: columns | {name: columns[name][order]}})

    return Input(name, columns[name], offsets, reordered)


def _observables(jets: Jets, taken: JetInputs) -> Iterator[Input]:
    """A model takes a matrix of them that was `measured` before, rather than compute it anew."""
    ((key, matrix),) = taken.measured(jets).jet_features.items()

    def reordered(column: int, order: np.ndarray) -> Jets:
        changed = matrix.copy()
        changed[:, column] = matrix[order, column]
        return replace(jets, jet_features=jets.jet_features | {key: changed})

    for column, name in enumerate(taken.observables):
        yield Input(f"jet {name}", matrix[:, column], None, partial(reordered, column))


def _importance_plots(
    model: str, outcome: Outcome, jets: Jets, inputs: Sequence[Input]
) -> Iterator[Plot]:
    random, predict = np.random.default_rng(0), outcome.predictor.predict
    predictions = {"": predict(jets)} | {
        one.name: predict(one.reordered(random.permutation(len(one.values))))
        for one in inputs
        if one.reordered
    }
    changes = contrasts(
        replace(Digest.of_truth(jets), replicas=_REPLICAS),
        predictions,
        **judging(outcome.calibration),
    )
    unchanged = changes.pop("")
    for name in ("auc", "r2"):
        if unchanged.get(key := f"{name}_difference") != 0:  # NaN for jets of one class
            continue
        ranked = sorted(changes, key=lambda one: -changes[one][key])
        losses, errors = ([changes[one][k] for one in ranked] for k in (key, f"{key}_error"))
        figure, axes = new_plot(f"{TITLES[name]} lost when the input is shuffled", "")
        figure.set_figheight(max(figure.get_figheight(), 0.2 * len(ranked)))
        places = range(len(ranked))
        axes.errorbar(np.negative(losses), places, xerr=errors, fmt="o", label=literal(model))
        axes.axvline(0, color="grey", linewidth=1, linestyle=":")
        axes.set_yticks(places, map(literal, ranked))
        axes.set_yticks([], minor=True)
        axes.set(ylim=(-0.6, len(ranked) - 0.4), title=literal(model))
        caption = (
            "Permutation importance: one input's values are shuffled among all these jets, or all "
            "their particles. It shows what this model relies on, not what another would need."
        )
        yield Plot(figure, caption, f"importance {name} {model}")


def _distributions(jets: Digest, inputs: Sequence[Input]) -> Plot:
    classes = {jets.class_names[index]: jets.labels == index for index in drawn_classes(jets)}
    figure, panels = new_small_plots([literal(one.name) for one in inputs], "Fraction")
    for axes, one in zip(panels, inputs, strict=True):
        values, edges = _binned(axes, one)
        each = np.asarray if one.offsets is None else partial(spread, offsets=one.offsets)
        for name, rows in (classes or {"all jets": np.ones(len(jets), bool)}).items():
            spectrum = Spectrum.of(values, edges, each(jets.weights), each(rows))
            spectrum.draw(axes, label=literal(name))
            if spectrum.is_peaked:
                axes.set_yscale("log")
        axes.minorticks_off()  # which take longer to draw than all the rest
    legend_above(figure)
    caption = "Inputs, by class. The outermost bins include everything beyond them."
    return Plot(figure, caption, "inputs")


def _binned(axes: Axes, one: Input) -> tuple[np.ndarray, np.ndarray]:
    """Values and their edges. An identity has a named bin for each of its commonest codes."""
    if one.name not in IDENTITIES:
        return one.values, edges_on(axes, one.values, 30)
    codes, places, counts = np.unique(one.values, return_inverse=True, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    names = [str(code) if one.name == "pdg_id" else PARTICLE_TYPES[code] for code in codes[order]]
    if len(names) > _MOST_CODES:
        names[_MOST_CODES - 1 :] = ["others"]
    axes.set_xticks(
        range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor", size=7
    )
    return np.argsort(order)[places], np.arange(len(names) + 1) - 0.5
