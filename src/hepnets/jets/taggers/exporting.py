"""What an exported tagger says of its inputs, and the jets on which it is checked."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import keras
import numpy as np

from hepnets.core.files import Json
from hepnets.data.ragged import offsets_of
from hepnets.jets.arrays import MASS, MOMENTA
from hepnets.jets.generator import DEMO_SAMPLE
from hepnets.jets.jets import Jets
from hepnets.jets.particles import PARTICLE_TYPES
from hepnets.jets.readers import read
from hepnets.jets.taggers.decorrelation import likely_spectators
from hepnets.jets.taggers.input_names import SPECTATORS
from hepnets.jets.taggers.inputs import JetInputs
from hepnets.training.interface import BATCH, SLOTS, TEST_ROWS, Input

_TEST_OBJECT_COUNTS = 6  # a test jet has from 0 to 5 in each further collection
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


def described(inputs: JetInputs) -> dict[str, Input]:
    found, count = {}, inputs.max_particles
    those = f"the jet's {count} particles of highest pT" if count else "all the jet's particles"
    if inputs.particles:
        cut = f"; the model itself keeps the {count} of highest pT" if count else ""
        found["particles"] = Input(
            (BATCH, SLOTS, len(inputs.particles)),
            f"a jet's particles in any order, not centred; fill the other slots with zeros{cut}",
            [(name, _unit(inputs, name)) for name in inputs.particles],
            _reading(inputs, inputs.particles),
        )
    if image := inputs.image:
        channels = [("pt_fraction", ""), ("charged_count", "")][: 1 + image["charged_counts"]]
        found["image"] = Input(
            (BATCH, image["pixels"], image["pixels"], len(channels)),
            f"pixels in phi and then rapidity, {image['width']!r} across, about the pT-weighted "
            f"centroid, as from hepnets.jets.images.jet_images for {those}",
            channels,
            _reading(inputs, [*MOMENTA, *inputs.of_particles]) | {"width": image["width"]},
        )
    if inputs.observables or inputs.jet_features:
        found["jet"] = Input(
            (BATCH, len(inputs.observables) + len(inputs.jet_features)),
            f"{len(inputs.observables)} observables as from hepnets.jets.features.observables for "
            f"{those}, then {len(inputs.jet_features)} jet features",
            [(name, _UNITS.get(name, "")) for name in inputs.observables]
            + [(name, _unit(inputs, name, {})) for name in inputs.jet_features],
            _reading(inputs, [*MOMENTA * bool(inputs.observables), *inputs.jet_features]),
        )
    for name, features in inputs.collections.items():
        found[name] = Input(
            (BATCH, f"{name}_slots", 1 + len(features)),
            f"the jet's objects in {name}, in any order; fill the other slots with zeros",
            [("present", "1 for every object"), *((n, _unit(inputs, n)) for n in features)],
            _reading(inputs, features),
        )
    if inputs.spectators:
        found[SPECTATORS] = Input(
            (BATCH, len(inputs.spectators)),
            "the columns or observables that the scores are decorrelated from",
            [(name, _UNITS.get(name, _AS_TRAINED)) for name in inputs.spectators],
        )
    return found


def _unit(inputs: JetInputs, name: str, fixed: Mapping[str, str] = _UNITS) -> str:
    units = [unit for own, unit, _ in inputs.formulas if own == name]
    return fixed.get(name, (max(units) or _AS_TRAINED) if units else _AS_READ)


def _reading(inputs: JetInputs, names: Sequence[str]) -> Json:
    """All that lay between the training files' columns and these inputs."""
    formulas = {name: [text for own, _, text in inputs.formulas if own == name] for name in names}
    reading: Json = {"formulas": formulas, "max_particles": inputs.max_particles}
    if "particle_type" in names:
        reading["type_of"] = _TYPE_OF
    if MASS in names:
        reading["mass_of"] = "the PDG's mass in GeV for a PDG code, and 0 for an unknown one"
    if "pdg_id" in names and inputs.coding:
        reading["pdg_ids_in_training"] = inputs.coding.values
    return reading


def test_jets(inputs: JetInputs, network: keras.Model) -> Jets:
    """An empty jet and the shipped Pythia ones, with random values for the model's features."""
    jets = read(DEMO_SAMPLE, labelled=False)[:TEST_ROWS]
    # The first jet hands its particles to the second.
    jets = replace(jets, offsets=np.r_[0, 0, jets.offsets[2:]])
    generator = np.random.default_rng(0)

    def random(names: Any, count: int) -> dict[str, np.ndarray]:
        return {name: generator.standard_normal(count, np.float32) for name in names}

    further = [name for name in inputs.of_particles if name not in (MASS, *jets.feature_names)]
    changes: Json = {
        "particle_features": random(further, len(jets.pt_gev)),
        "jet_features": random(inputs.jet_features, len(jets)),
        "collection_offsets": {},
        "collection_features": {},
    }
    for name, features in inputs.collections.items():
        counts = np.arange(len(jets)) % _TEST_OBJECT_COUNTS
        changes["collection_offsets"][name] = offsets_of(counts)
        changes["collection_features"] |= random(features, counts.sum())
    if inputs.spectators:
        values = likely_spectators(network, len(jets), generator)
        changes["spectators"] = dict(zip(inputs.spectators, values, strict=True))
    if coding := inputs.coding:
        changes[coding.column] = generator.choice(coding.values, len(jets.pt_gev), p=coding.shares)
    return replace(jets, **changes)
