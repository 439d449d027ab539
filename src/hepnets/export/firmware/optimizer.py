"""Adam, made to leave a quantised network at rest."""

from typing import Any

import keras
from keras import ops

from hepnets.layers import Tensor

LEARNING_RATE = 0.004
COOL_DOWN = 0.7  # the last share of a training, in which the rate falls to 0
SETTLING = 0.25  # the last share, in which the weights come to rest
_WIDTHS = ("i", "f")  # HGQ2's names for the numbers of integer and fraction bits
_WIDTH_RATE_FACTOR = 8  # a width must move by a whole bit to have any effect
_SETTLING_RATE, _PULL = LEARNING_RATE * SETTLING / COOL_DOWN, 3.0


class SettlingAdam(keras.optimizers.Adam):
    """A weight between two of its values flips to and fro, and ends on either by chance.

    So once the rate has fallen to `_SETTLING_RATE`, the widths stay as they are, and each weight
    is drawn towards its rounded value while the others make up for it.
    """

    def __init__(self, model: keras.Model, learning_rate: float) -> None:
        super().__init__(learning_rate)
        layers = [layer for layer in model.layers if hasattr(layer, "qkernel")]
        self._quantisers = {layer.kernel.path: layer.kq for layer in layers}

    def update_step(self, gradient: Tensor, variable: Any, learning_rate: Tensor) -> None:
        if variable.name in _WIDTHS:
            learning_rate = _WIDTH_RATE_FACTOR * ops.relu(learning_rate - _SETTLING_RATE)
        super().update_step(gradient, variable, learning_rate)
        if quantiser := self._quantisers.get(variable.path):
            pull = _PULL * learning_rate * ops.relu(1 - learning_rate / _SETTLING_RATE) ** 2
            error_steps = (quantiser(variable) - variable) * 2**quantiser.quantizer.f
            self.assign_add(variable, pull * error_steps)
