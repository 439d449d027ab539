"""Initial weights from NumPy. JAX would compile a program for each shape, at 0.1 s apiece."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import jax
import keras
import numpy as np
from keras.initializers import VarianceScaling, Zeros

from hepnets.runtime.forks import require_living_jax

_KERAS_ZEROS, _KERAS_SCALED = Zeros.__call__, VarianceScaling.__call__
_SPREAD_WITHIN_TWO_SIGMA = 0.8796256610342398  # of a standard normal that is cut off there


@contextmanager
def weights_drawn_on_host() -> Iterator[None]:
    """While inside, zeros and the He, Glorot and LeCun initialisers compile nothing.

    The distributions are Keras's, and `keras.utils.set_random_seed` fixes the numbers. An
    initialiser with a seed of its own gives Keras's very numbers.
    """
    if keras.backend.backend() != "jax":
        yield
        return
    require_living_jax()  # every model that is opened or trained comes through here
    Zeros.__call__, VarianceScaling.__call__ = _zeros, _scaled
    try:
        yield
    finally:
        Zeros.__call__, VarianceScaling.__call__ = _KERAS_ZEROS, _KERAS_SCALED


def _zeros(_: Zeros, shape: tuple[int, ...], dtype: Any = None) -> jax.Array:
    return _on_device(np.zeros(shape), dtype)


def _scaled(self: VarianceScaling, shape: tuple[int, ...], dtype: Any = None) -> jax.Array:
    if self.get_config()["seed"] is not None or len(shape) < 2 or self.input_axes is not None:
        return _KERAS_SCALED(self, shape, dtype)
    fan_in, fan_out = (math.prod(shape[:-2]) * size for size in shape[-2:])
    fans = {"fan_in": fan_in, "fan_out": fan_out, "fan_avg": (fan_in + fan_out) / 2}
    random = np.random.default_rng(self.seed)
    if self.distribution == "uniform":
        values = random.uniform(-math.sqrt(3), math.sqrt(3), shape)
    else:
        values = random.standard_normal(shape)
    if self.distribution == "truncated_normal":
        while (outside := np.abs(values) > 2).any():
            values[outside] = random.standard_normal(outside.sum())
        values /= _SPREAD_WITHIN_TWO_SIGMA
    return _on_device(values * math.sqrt(self.scale / max(1, fans[self.mode])), dtype)


def _on_device(values: np.ndarray, dtype: Any) -> jax.Array:
    return jax.device_put(values.astype(dtype or keras.config.floatx()))
