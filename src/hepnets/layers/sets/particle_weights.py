"""The weight of each slot in a set network's sum."""

import math
from typing import Any

import keras
from keras import ops

from hepnets.layers import Tensor
from hepnets.layers.precision import full_precision


@keras.saving.register_keras_serializable("hepnets")
class ParticleWeights(keras.layers.Layer):
    """Zero for padding, which is a slot whose values all equal `mask_val` (NaN is allowed).

    Particles (jets, slots, features) give 1 elsewhere, as in a PFN. Energy weights
    (jets, slots) pass through, as in an EFN. The output is (jets, slots).
    """

    def __init__(self, mask_val: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**{"dtype": full_precision(), **kwargs})
        self.mask_val = float(mask_val)

    def call(self, inputs: Tensor) -> Tensor:
        padding = ops.isnan(inputs) if math.isnan(self.mask_val) else inputs == self.mask_val
        if len(inputs.shape) == 2:
            return ops.where(padding, ops.zeros_like(inputs), inputs)
        return ops.cast(ops.logical_not(ops.all(padding, axis=-1)), inputs.dtype)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return input_shape[:2]

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "mask_val": self.mask_val}
