"""PDG codes as the small floats that a PFN with particle identity takes."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from hepnets.layers import Tensor


@keras.saving.register_keras_serializable("hepnets")
class ParticleCodes(keras.layers.Layer):
    """Replaces the last column of (..., k) by a tenth of its place in `codes`, or by `unknown`."""

    def __init__(self, codes: Sequence[int], unknown: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.codes, self.unknown = tuple(codes), unknown

    def call(self, particles: Tensor) -> Tensor:
        given = particles[..., -1:]
        value = ops.zeros_like(given) + self.unknown
        for place, code in enumerate(self.codes):
            value = ops.where(ops.equal(given, code), place / 10, value)
        return ops.concatenate([particles[..., :-1], value], axis=-1)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "codes": self.codes, "unknown": self.unknown}
