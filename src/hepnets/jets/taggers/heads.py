"""The output layers that a tagger puts on its builder's features."""

from dataclasses import replace

import keras
from keras import layers

from hepnets.jets.jets import Jets
from hepnets.jets.objectives import Joint, Objective
from hepnets.jets.taggers.inputs import JetInputs
from hepnets.layers import Tensor
from hepnets.layers.dense import DenseGroup, chain
from hepnets.training.network import features_of

OUTPUT_LAYER = "output"
_TARGET_UNITS = 64


def outputs_on(
    body: keras.Model, objective: Objective, inputs: JetInputs, sample: Jets, model: str
) -> Tensor | dict[str, Tensor]:
    """Logits, standardised targets, or a dict of both."""
    features = features_of(body, model)
    if not isinstance(objective, Joint):
        return _output(objective.names, OUTPUT_LAYER)(features)
    # The jet's pT joins after the logits have branched off, so that they cannot learn its spectra.
    whole_jet = inputs.whole_jet(replace(sample, labels=None), body.input)
    hidden = layers.concatenate([features, *whole_jet])
    if body.trainable_weights:  # a linear model stays linear
        hidden = chain(DenseGroup(_TARGET_UNITS).layers(), hidden)
    return {
        "classes": _output(objective.classes.names, OUTPUT_LAYER)(features),
        "targets": _output(objective.targets.names, f"target_{OUTPUT_LAYER}")(hidden),
    }


def with_logits(outputs: Tensor | dict[str, Tensor], logits: Tensor) -> Tensor | dict[str, Tensor]:
    """A classifier's `outputs` with other logits, and any targets as they were."""
    return outputs | {"classes": logits} if isinstance(outputs, dict) else logits


def logits_in(outputs: Tensor | dict[str, Tensor]) -> Tensor:
    return outputs["classes"] if isinstance(outputs, dict) else outputs


def _output(names: list[str], name: str) -> layers.Layer:
    return layers.Dense(len(names), kernel_initializer="zeros", name=name)
