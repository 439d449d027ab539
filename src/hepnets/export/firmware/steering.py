"""The penalty on a circuit's bits that shrinks it to a budget while it is trained."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import keras
import numpy as np

from hepnets.export.firmware.optimizer import SETTLING

# The size is steered from a multiple of the aim down to it, over this share of the training.
_START_FACTOR, _SHRINKING_SHARE = 3.0, 0.6
_CHECKPOINTS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
# A proportional-integral controller sets β, the loss that HGQ2 charges for a bit operation.
_LOG_BETA_RANGE = (math.log(1e-9), math.log(1e-3))
_FIRST_BETA = 1e-7
_PROPORTIONAL_GAIN, _INTEGRAL_GAIN = 4.0, 100.0


@dataclass
class Steering:
    """Holds the size on a falling path that ends at `aim_luts`.

    HGQ2 counts bit operations at every step. At each checkpoint `measure` gives the LUTs, which
    renews the rate of exchange between the two.
    """

    layers: list[dict[str, keras.Variable]]  # the weights, by name, of those that HGQ2 counts
    aim_luts: float
    measure: Callable[[], float]
    start_factor: float = _START_FACTOR
    done: float = 0.0  # the share of the training
    luts_per_operation: float = 0.6
    log_beta: float = math.log(_FIRST_BETA)

    @classmethod
    def of(cls, model: keras.Model, aim_luts: float, measure: Callable[[], float]) -> Self:
        counted = [layer for layer in model.layers if getattr(layer, "enable_ebops", False)]
        return cls([{w.name: w for w in layer.weights} for layer in counted], aim_luts, measure)

    def __call__(self, done: float) -> None:
        operations = max(1, sum(int(layer["ebops"].numpy()) for layer in self.layers))
        before, self.done = self.done, done
        if any(before < share <= done for share in _CHECKPOINTS):
            self.luts_per_operation = self.measure() / operations
        if done > 1 - SETTLING:  # the widths no longer move, so β would only wind up
            return
        wanted = self.aim_luts * self.start_factor ** max(0, 1 - done / _SHRINKING_SHARE)
        excess = np.clip(math.log(operations * self.luts_per_operation / wanted), -0.5, 0.5)
        drift = _INTEGRAL_GAIN * excess * (done - before)
        self.log_beta = np.clip(self.log_beta + drift, *_LOG_BETA_RANGE)
        for layer in self.layers:
            layer["beta"].assign(math.exp(self.log_beta + _PROPORTIONAL_GAIN * excess))
