"""The interface of a jet tagger: its network's inputs, and the columns of `predict`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from keras import ops

from hepnets.core.errors import InputError
from hepnets.core.files import Json
from hepnets.export.onnx.interface import BATCH, SLOTS, TEST_ROWS, Input, Interface, Output
from hepnets.jets import DEMO_SAMPLE, Jets, read
from hepnets.jets.jets import MOMENTA
from hepnets.jets.objectives import Classification
from hepnets.jets.particles import PARTICLE_TYPES
from hepnets.jets.taggers import Tagger
from hepnets.jets.taggers.inputs import Inputs

_AS_TRAINED = "as in the training files"
_AS_READ = "as hepnets.jets.read gives it"
_UNITS = {
    "pt_gev": "GeV",
    "mass_gev": "GeV",
    "rapidity": "",
    "phi": "rad",
    "pdg_id": "PDG code",
    "particle_type": ", ".join(f"{code} {name}" for code, name in enumerate(PARTICLE_TYPES)),
}
_TYPE_OF = (
    "the particle_type of a PDG code: 22 gives 0, -11 gives 4, 11 gives 5, -13 gives 6 and 13 "
    "gives 7; a hadron or nucleus gives 1 if it is neutral, 2 if positive and 3 if negative; "
    "any other code gives 8"
)


def tagger_interface(tagger: Tagger, jets: Any) -> Interface:
    inputs, objective = tagger.inputs, tagger.objective
    jets = _test_jets(inputs) if jets is None else jets
    if not isinstance(jets, Jets) or not len(jets):
        raise InputError("the examples for a tagger must be Jets, and at least one")
    jets = replace(jets, max_particles=None)  # so that the model's own cut applies, as in the graph
    expected = tagger.predict(jets)
    examples = inputs.batches(jets.cut_like_training(inputs.max_particles))(slice(None))
    if inputs.particles:
        examples["particles"] = inputs.batches(jets)(slice(None))["particles"]

    def function(given: dict[str, Any]) -> list[Any]:
        if inputs.particles and inputs.max_particles:
            given = given | {"particles": _hardest(given["particles"], inputs.max_particles)}
        outputs = tagger.network(given, training=False)
        if isinstance(objective, Classification):
            return ops.unstack(ops.softmax(outputs), axis=1)
        return ops.unstack(
            ops.add(ops.multiply(outputs, objective.spreads), objective.means), axis=1
        )

    if isinstance(objective, Classification):
        outputs = [Output(f"the probability of the class {name}") for name in objective.names]
    else:
        outputs = [Output(f"the target {name}", _AS_TRAINED) for name in objective.names]
    described = dict(zip(expected, outputs, strict=True))
    return Interface(tagger.model, _described(inputs), described, function, examples, expected)


def _hardest(particles: Any, count: int) -> Any:
    """`Jets.hardest` for padded particles: of those with equal pT, the first stay."""
    pt = particles[..., 0]
    softest = ops.top_k(ops.pad(pt, [(0, 0), (0, count)]), count)[0][:, -1:]
    is_harder, is_tied = (ops.cast(flags, pt.dtype) for flags in (pt > softest, pt == softest))
    room = count - ops.sum(is_harder, axis=1, keepdims=True)
    stays = is_harder + is_tied * ops.cast(ops.cumsum(is_tied, axis=1) <= room, pt.dtype)
    return particles * stays[..., None]


def _described(inputs: Inputs) -> dict[str, Input]:
    described, count = {}, inputs.max_particles
    of_particles = [
        *MOMENTA,
        *(name for name in inputs.features if name not in inputs.jet_features),
    ]
    those = f"the jet's {count} particles of highest pT" if count else "all the jet's particles"
    if inputs.particles:
        cut = f"; the model itself keeps the {count} of highest pT" if count else ""
        described["particles"] = Input(
            (BATCH, SLOTS, len(inputs.particles)),
            f"a jet's particles in any order, not centred; fill the other slots with zeros{cut}",
            [(name, _unit(inputs, name)) for name in inputs.particles],
            _reading(inputs, inputs.particles),
        )
    if image := inputs.image:
        channels = [("pt_fraction", ""), ("charged_count", "")][: 1 + image["charged_counts"]]
        described["image"] = Input(
            (BATCH, image["pixels"], image["pixels"], len(channels)),
            f"pixels in phi and then rapidity, {image['width']!r} across, about the pT-weighted "
            f"centroid, as from hepnets.jets.images.jet_images for {those}",
            channels,
            _reading(inputs, of_particles) | {"width": image["width"]},
        )
    if inputs.observables or inputs.jet_features:
        described["jet"] = Input(
            (BATCH, len(inputs.observables) + len(inputs.jet_features)),
            f"{len(inputs.observables)} observables as from hepnets.jets.features.observables for "
            f"{those}, then {len(inputs.jet_features)} jet features",
            [(name, _UNITS.get(name, "")) for name in inputs.observables]
            + [(name, _unit(inputs, name, {})) for name in inputs.jet_features],
            _reading(inputs, [*MOMENTA * bool(inputs.observables), *inputs.jet_features]),
        )
    return described


def _unit(inputs: Inputs, name: str, fixed: Mapping[str, str] = _UNITS) -> str:
    units = [unit for own, unit, _ in inputs.formulas if own == name]
    return fixed.get(name, (max(units) or _AS_TRAINED) if units else _AS_READ)


def _reading(inputs: Inputs, names: Sequence[str]) -> Json:
    """All that lay between the training files' columns and these inputs."""
    formulas = {name: [text for own, _, text in inputs.formulas if own == name] for name in names}
    reading: Json = {"formulas": formulas, "max_particles": inputs.max_particles}
    if "particle_type" in names:
        reading["type_of"] = _TYPE_OF
    if "pdg_id" in names and inputs.coding:
        reading["pdg_ids_in_training"] = inputs.coding.values
    return reading


def _test_jets(inputs: Inputs) -> Jets:
    """An empty jet and the shipped Pythia ones, with random values for the model's features."""
    jets = read(DEMO_SAMPLE, labelled=False)[:TEST_ROWS]
    # The first jet hands its particles to the second.
    jets = replace(jets, offsets=np.r_[0, 0, jets.offsets[2:]])
    generator = np.random.default_rng(0)

    def random(names: Any, count: int) -> dict[str, np.ndarray]:
        return {name: generator.standard_normal(count, np.float32) for name in names}

    further = [name for name in inputs.particles if name not in (*MOMENTA, *jets.feature_names)]
    changes: Json = {
        "particle_features": random(further, len(jets.pt_gev)),
        "jet_features": random(inputs.jet_features, len(jets)),
    }
    if coding := inputs.coding:
        changes[coding.column] = generator.choice(coding.values, len(jets.pt_gev), p=coding.shares)
    return replace(jets, **changes)
