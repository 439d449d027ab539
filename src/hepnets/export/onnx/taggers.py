"""The interface of a jet tagger: its network's inputs, and the columns of `predict`."""

from dataclasses import replace
from typing import Any

import numpy as np
from keras import ops

from hepnets.errors import InputError
from hepnets.export.onnx.interface import BATCH, SLOTS, TEST_ROWS, Input, Interface, Output
from hepnets.jets import DEMO_SAMPLE, Jets, read
from hepnets.jets.objectives import Classification
from hepnets.jets.particles import PARTICLE_TYPES
from hepnets.jets.taggers import Tagger
from hepnets.jets.taggers.inputs import MOMENTA, Inputs

_AS_TRAINED = "as in the training files"
_UNITS = {
    "pt_gev": "GeV",
    "mass_gev": "GeV",
    "rapidity": "",
    "phi": "rad",
    "pdg_id": "PDG code",
    "particle_type": ", ".join(f"{code} {name}" for code, name in enumerate(PARTICLE_TYPES)),
}


def tagger_interface(tagger: Tagger, jets: Any) -> Interface:
    jets = _test_jets(tagger.inputs) if jets is None else jets
    if not isinstance(jets, Jets) or not len(jets):
        raise InputError("the examples for a tagger must be Jets, and at least one")
    objective, expected = tagger.objective, tagger.predict(jets)

    def function(given: dict[str, Any]) -> list[Any]:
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
    return Interface(
        tagger.model,
        _described(tagger.inputs),
        dict(zip(expected, outputs, strict=True)),
        function,
        tagger.inputs.batches(jets)(slice(None)),
        expected,
    )


def _described(inputs: Inputs) -> dict[str, Input]:
    described = {}
    if inputs.particles:
        described["particles"] = Input(
            (BATCH, SLOTS, len(inputs.particles)),
            "a jet's particles in any order, not centred; fill the other slots with zeros",
            [(name, _UNITS.get(name, _AS_TRAINED)) for name in inputs.particles],
        )
    if image := inputs.image:
        channels = [("pt_fraction", ""), ("charged_count", "")][: 1 + image["charged_counts"]]
        described["image"] = Input(
            (BATCH, image["pixels"], image["pixels"], len(channels)),
            f"pixels in phi and then rapidity, {image['width']:g} across, about the jet's "
            "pT-weighted centroid, as from hepnets.jets.images.jet_images",
            channels,
        )
    if inputs.observables or inputs.jet_features:
        described["jet"] = Input(
            (BATCH, len(inputs.observables) + len(inputs.jet_features)),
            f"{len(inputs.observables)} observables as from hepnets.jets.features.observables, "
            f"then {len(inputs.jet_features)} jet features of the training files",
            [(name, _UNITS.get(name, "")) for name in inputs.observables]
            + [(name, _AS_TRAINED) for name in inputs.jet_features],
        )
    return described


def _test_jets(inputs: Inputs) -> Jets:
    """An empty jet and the shipped Pythia ones, with random values for features that they lack."""
    jets = read(DEMO_SAMPLE, labelled=False)[:TEST_ROWS]
    # The first jet hands its particles to the second.
    jets = replace(jets, offsets=np.r_[0, 0, jets.offsets[2:]])
    generator = np.random.default_rng(0)

    def random(names: Any, count: int) -> dict[str, np.ndarray]:
        return {name: generator.standard_normal(count, np.float32) for name in names}

    further = [name for name in inputs.particles if name not in (*MOMENTA, *jets.feature_names)]
    return replace(
        jets,
        particle_features=random(further, len(jets.pt_gev)),
        jet_features=random(inputs.jet_features, len(jets)),
    )
