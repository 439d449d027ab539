"""Fixed maps that bring features to the scale that a network likes."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import keras
import numpy as np
from keras import ops

from hepnets.layers import Tensor


@keras.saving.register_keras_serializable("hepnets")
class Standardise(keras.layers.Layer):
    """(x − centre) / scale for each column of (..., k)."""

    def __init__(self, centres: Iterable[float], scales: Iterable[float], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.centres, self.scales = tuple(map(float, centres)), tuple(map(float, scales))

    @classmethod
    def fitted_to(cls, sample: np.ndarray) -> Self:
        """The layer that gives `sample`, (rows, k), zero mean and unit variance."""
        sample = sample.astype(np.float64)
        spread = sample.std(axis=0)
        return cls(sample.mean(axis=0), np.where(np.ptp(sample, axis=0) > 0, spread, 1))

    def call(self, values: Tensor) -> Tensor:
        centres, scales = (np.array(v, self.compute_dtype) for v in (self.centres, self.scales))
        return ops.multiply(ops.subtract(values, centres), 1 / scales)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "centres": self.centres, "scales": self.scales}


@keras.saving.register_keras_serializable("hepnets")
class Squash(Standardise):
    """asinh((x − centre) / scale): linear in the bulk and logarithmic in the tails.

    It suits features of unknown shape, such as impact parameters or a column with −999 in it.
    """

    @classmethod
    def fitted_to(cls, sample: np.ndarray) -> Self:
        """Centred on the median, and scaled by the median distance of the other values from it."""
        centres = np.median(sample, axis=0)
        distances = np.abs(sample - centres).T
        return cls(centres, [1.5 * np.median(d[d > 0]) if d.any() else 1 for d in distances])

    def call(self, values: Tensor) -> Tensor:
        return ops.arcsinh(super().call(values))


@keras.saving.register_keras_serializable("hepnets")
class ParticleCodes(keras.layers.Layer):
    """The PDG code that ends (..., k) becomes a tenth of its place in `codes`, or `unknown`."""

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
