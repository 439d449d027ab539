"""Scores whose distribution in the background is the same at all values of some spectators.

A class's log odds against the background become their rank among the background jets that have the
same spectators. A cut then keeps the same share of the background everywhere, and at any one place
the jets that the network likes best. The rank is calibrated, so a score is still a probability.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import keras
import numpy as np
from keras import layers, ops

from hepnets.data.splits import scramble
from hepnets.errors import InputError
from hepnets.jets.census import Census
from hepnets.jets.jets import Jets
from hepnets.jets.metrics.signal import background_class, signal_class
from hepnets.jets.metrics.truth import weights_of
from hepnets.jets.objectives import Classification, Objective, classes_of
from hepnets.jets.taggers.columns import reduced
from hepnets.jets.taggers.input_names import SPECTATORS
from hepnets.jets.taggers.inputs import JetInputs
from hepnets.layers import Tensor
from hepnets.layers.dense import chain
from hepnets.layers.quantiles import Knots, QuantileMap, Ramps
from hepnets.training.batches import Examples, Labelled
from hepnets.training.fit import fit_network
from hepnets.training.protocols import TrainingOptions
from hepnets.training.recipe import Recipe
from hepnets.training.streams import Stored

_NAME = "decorrelation"  # among the layers of a tagger's network

_HELD_OUT_SHARE, _FEWEST_HELD_OUT, _MOST_HELD_OUT = 0.25, 50, 1_000_000
_CALIBRATING_JETS = 100_000
_QUANTILE_STEPS, _CALIBRATING_STEPS = 1500, 500  # at least
# The quantiles' levels are the log odds of lying below them: 3 is a mistag of 5%, and 9 of 0.01%.
_LOWEST_LEVEL, _LEVEL_STEP, _HIGHEST_LEVELS = -4, 0.5, (3, 9)
_JETS_BEYOND = 10  # the highest quantile
_HIDDEN_UNITS = 32
_RECIPE = Recipe(
    optimizer=keras.optimizers.Adam,
    learning_rate=0.02,
    epochs=10,
    cosine=True,
    rows_per_call=32768,
)


@dataclass(frozen=True)
class HeldOut:
    """The background jets that the network does not learn from, and the quantiles do.

    On its own training jets a network makes too few mistakes: at a mistag of 1%, several times.
    """

    classes: Classification
    background: int
    share: float
    count: int  # to be expected

    @classmethod
    def of(cls, objective: Objective, train: Stored[Jets]) -> Self:
        if not (classes := classes_of(objective)):
            raise InputError("decorrelate is for classes, and a regression has none")
        background = _background(classes)
        name, there = classes.names[background], train.block(range(1)).class_names
        jets = int(dict(zip(there, Census.of(train).class_jets, strict=True)).get(name, 0))
        if jets < (fewest := _FEWEST_HELD_OUT / _HELD_OUT_SHARE):
            raise InputError(
                f"decorrelate needs {fewest:.0f} training jets of the class {name!r}, not {jets}"
            )
        share = min(_HELD_OUT_SHARE, _MOST_HELD_OUT / jets)
        return cls(classes, background, share, round(share * jets))

    def among(self, jets: Jets) -> np.ndarray:
        # Scrambled twice, so as to follow no split that is made by the same rows.
        draws = scramble(scramble(jets.origins.row.astype(np.uint64))) / 2.0**64
        return (draws < self.share) & (self.classes.truth(jets) == self.background)

    def weights(self, jets: Jets) -> np.ndarray:
        """For the network: the other background jets stand in for those that are held out."""
        is_background = self.classes.truth(jets) == self.background
        return weights_of(jets) * ~self.among(jets) / (1 - self.share * is_background)


def _background(classes: Classification) -> int:
    names, signal = classes.names, classes.signal
    if len(names) == 2:
        other, remedy = signal_class(names, signal), "name the signal with --signal"
        found = None if other is None else 1 - other
    else:
        found, remedy = background_class(names, signal), "call it 'qcd' or 'background'"
    if found is None:
        raise InputError(f"decorrelate: which of {', '.join(names)} is the background? {remedy}")
    return found


def decorrelation(held_out: HeldOut, inputs: JetInputs, sample: Jets) -> keras.Model:
    """The model from logits and spectators to new logits. More jets buy it finer detail."""
    values, classes = inputs.spectator_matrix(sample), len(held_out.classes.names)
    for name in np.compress(np.ptp(values, axis=0) == 0, inputs.spectators):
        raise InputError(f"decorrelate: {name} is the same in all training jets")
    highest = np.clip(np.log(held_out.count / _JETS_BEYOND), *_HIGHEST_LEVELS)
    levels = np.arange(_LOWEST_LEVEL, highest + _LEVEL_STEP / 2, _LEVEL_STEP).tolist()
    logits = keras.Input((classes,), name="logits")
    spectators = keras.Input(values.shape[1:], name=SPECTATORS)
    stack = [
        Ramps.fitted_to(values, count=round(1.4 * held_out.count**0.25), name="ramps"),
        layers.Dense(_HIDDEN_UNITS, "gelu"),
        layers.Dense((classes - 1) * len(levels), kernel_initializer="zeros"),
        layers.Reshape((classes - 1, len(levels))),
        Knots(levels, name="quantiles"),
    ]
    mapped = QuantileMap(levels, held_out.background)(logits, chain(stack, spectators))
    return keras.Model({"logits": logits, SPECTATORS: spectators}, mapped, name=_NAME)


def fit_decorrelation(
    network: keras.Model,
    inputs: JetInputs,
    plain: Any,
    train: Stored[Jets],
    validation: Stored[Jets],
    options: TrainingOptions,
) -> None:
    """Fit the quantiles and then the calibration. `plain` is the trained tagger without them."""
    model, held_out = network.get_layer(_NAME), HeldOut.of(plain.objective, train)
    classes, background = held_out.classes, held_out.background

    def measured(jets: Jets) -> Jets:
        columns = plain.predict(jets)
        scores = np.column_stack([columns[name] for name in classes.outputs])
        logits = np.log(scores.clip(min=np.finfo(float).tiny)).astype(np.float32)
        spectators = inputs.spectator_matrix(jets.cut_like_training(inputs.max_particles))
        return reduced(jets, logits=logits, spectators=spectators)

    jets = train.derived(lambda jets: measured(jets[held_out.among(jets)])).load()
    logits, knots = jets.jet_features["logits"], model.get_layer("quantiles")
    odds = np.delete(logits - logits[:, [background]], background, axis=1)
    quantiles = keras.Model(model.input[SPECTATORS], knots.output, name="quantiles")
    loss = partial(_pinball, 1 / (1 + np.exp(-np.array(knots.start, np.float32))))
    recipe = replace(_RECIPE, loss=loss, fewest_steps=_QUANTILE_STEPS)
    _fit(quantiles, recipe, jets.jet_features[SPECTATORS], odds, weights_of(jets), options)

    jets = validation.derived(measured).sample(_CALIBRATING_JETS)
    whole = keras.Model(model.input, model.output, name="calibration")
    recipe = replace(_RECIPE, loss=classes.loss, fewest_steps=_CALIBRATING_STEPS)
    weights = classes.weights(jets, Census.of(validation))
    _fit(whole, recipe, jets.jet_features, classes.truth(jets), weights, options)


def _pinball(below: np.ndarray, odds: Tensor, quantiles: Tensor) -> Tensor:
    """Least where the shares `below` of the odds lie below the quantiles. All are equally noisy."""
    excess = odds[..., None] - quantiles
    losses = ops.maximum(excess * below, excess * (below - 1)) / np.sqrt(below * (1 - below))
    return ops.mean(losses, axis=(1, 2))


def _fit(
    model: keras.Model,
    recipe: Recipe,
    given: Any,
    truth: np.ndarray,
    weights: np.ndarray,
    options: TrainingOptions,
) -> None:
    """It takes seconds, so it keeps no checkpoint; and has too few weights to need validating."""
    if not weights.sum() > 0:
        raise InputError(
            f"decorrelate: the weights of the {len(weights)} jets that fix the {model.name} sum "
            f"to {weights.sum():g}; the sum must be positive"
        )

    def inputs(rows: np.ndarray) -> Any:
        return keras.tree.map_structure(lambda values: values[rows], given)

    labelled = Labelled(inputs, truth, weights / weights.mean())
    examples: Examples = Examples.in_memory(len(truth), labelled)
    batch_size = int(np.clip(len(truth) // 50, 8, 1024))
    own = TrainingOptions(batch_size=batch_size, seed=options.seed, progress=options.progress)
    fit_network(model, examples, examples, recipe, own)


def likely_spectators(network: keras.Model, count: int, random: np.random.Generator) -> list:
    """For each spectator, values that are spread much as in the training jets."""
    return [
        np.float32(np.interp(random.uniform(0, len(edges) - 1, count), range(len(edges)), edges))
        for edges in network.get_layer(_NAME).get_layer("ramps").edges
    ]
