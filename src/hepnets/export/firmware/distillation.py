"""Training a circuit on a teacher's answers while a penalty on its bits shrinks it to a budget."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import keras
import numpy as np

from hepnets.export.firmware.circuit import Circuit
from hepnets.training.batches import Examples, Labelled
from hepnets.training.fit import fit_network
from hepnets.training.inference import CompiledModel
from hepnets.training.protocols import TrainingOptions
from hepnets.training.recipe import Recipe

_BATCH_SIZE = 512
_DEFAULT_STEPS = 200_000
_MOST_EPOCHS = 400
_LEARNING_RATE = 0.004

# The size is steered from a multiple of the aim down to it, over this share of the training.
_START_FACTOR, _SHRINKING_SHARE = 3.0, 0.6
_CHECKPOINTS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
# A proportional-integral controller sets β, the loss that HGQ2 charges for a bit operation.
_LOG_BETA_RANGE = (math.log(1e-9), math.log(1e-3))
_FIRST_BETA = 1e-7
_PROPORTIONAL_GAIN, _INTEGRAL_GAIN = 4.0, 100.0


def exact_outputs(model: keras.Model, words: np.ndarray) -> Any:
    """A GPU would by default round the factors of a matrix product to ten bits."""
    with jax.default_matmul_precision("highest"):
        return CompiledModel(model).predict(len(words), lambda rows: words[rows].astype("f"), 4096)


def examples_for(
    circuit: Circuit, words: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> Examples:
    """The inputs of the learning layers, computed once by the fixed logic, with their targets."""
    features = exact_outputs(keras.Model(circuit.model.input, circuit.features), words)
    labelled = Labelled(
        lambda rows: tuple(feature[rows] for feature in features),
        targets.astype(np.float32),
        weights / weights.mean(),
    )
    return Examples.in_memory(len(words), labelled)


@dataclass(frozen=True)
class Distillation:
    """The training of a circuit's learning layers."""

    circuit: Circuit
    train: Examples
    validation: Examples

    def default_epochs(self, batch_size: int | None) -> int:
        steps_per_epoch = math.ceil(self.train.rows.count / (batch_size or _BATCH_SIZE))
        return min(math.ceil(_DEFAULT_STEPS / steps_per_epoch), _MOST_EPOCHS)

    def run(self, steering: "Steering", options: TrainingOptions) -> None:
        core = keras.Model(tuple(self.circuit.features), self.circuit.head, name="fixed-point")
        recipe = Recipe(
            optimizer=keras.optimizers.Adam,
            learning_rate=_LEARNING_RATE,
            epochs=self.default_epochs(options.batch_size),
            batch_size=_BATCH_SIZE,
            loss=self.circuit.loss,
            steer=steering.of(core),
            rows_per_call=64 * _BATCH_SIZE,
        )
        fit_network(core, self.train, self.validation, recipe, options)


class Steering:
    """Holds the size on a falling path that ends at `aim_luts`.

    HGQ2 counts bit operations at every step. At each checkpoint `measure` gives the LUTs, which
    renews the rate of exchange between the two.
    """

    def __init__(self, aim_luts: float, measure: Callable[[], float]) -> None:
        self._aim_luts = aim_luts
        self._start_factor = _START_FACTOR
        self._measure = measure
        self._luts_per_operation = 0.6
        self._log_beta = math.log(_FIRST_BETA)

    def hold_at(self, aim_luts: float) -> None:
        """For a further training, which starts near its aim."""
        self._aim_luts, self._start_factor = aim_luts, 1.0

    def of(self, model: keras.Model) -> Callable[[float], None]:
        """What steers one training of `model`, given the share of it that is done."""
        self._done = 0.0
        layers = [layer for layer in model.layers if getattr(layer, "enable_ebops", False)]
        own = [{weight.name: weight for weight in layer.weights} for layer in layers]
        return partial(self._steer, own)

    def _steer(self, layers: list[dict[str, keras.Variable]], done: float) -> None:
        before, self._done = self._done, done
        operations = max(1, sum(int(layer["ebops"].numpy()) for layer in layers))
        if any(before < share <= self._done for share in _CHECKPOINTS):
            self._luts_per_operation = self._measure() / operations
        wanted = self._aim_luts * self._start_factor ** max(0, 1 - self._done / _SHRINKING_SHARE)
        excess = np.clip(math.log(operations * self._luts_per_operation / wanted), -0.5, 0.5)
        drift = _INTEGRAL_GAIN * excess * (self._done - before)
        self._log_beta = np.clip(self._log_beta + drift, *_LOG_BETA_RANGE)
        for layer in layers:
            layer["beta"].assign(math.exp(self._log_beta + _PROPORTIONAL_GAIN * excess))
