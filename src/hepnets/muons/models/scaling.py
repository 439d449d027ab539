"""Standardisation, fitted on training tracks and kept in the model's configuration."""

from typing import Any

import keras
import numpy as np

from hepnets.layers.graph.columns import Tensor
from hepnets.muons.tracks import Tracks

_SAMPLE_TRACKS = 200_000


def sample(train: Tracks) -> Tracks:
    """Evenly spaced tracks, enough to fix a mean and a spread."""
    return train[:: -(-len(train) // _SAMPLE_TRACKS)]


def mean_and_spread(values: np.ndarray, counted: Any = True) -> tuple[np.ndarray, np.ndarray]:
    """Over the first axis, where `counted`. What never varies or never counts gets spread 1."""
    masked = np.ma.array(values, np.float64, mask=~np.broadcast_to(counted, values.shape))
    spread = masked.std(axis=0).filled(0)
    return masked.mean(axis=0).filled(0), np.where(spread > 1e-6, spread, 1)


@keras.saving.register_keras_serializable("hepnets")
class Standardise(keras.Layer):
    """(x − mean) / spread, with constants that are no parameters of the model."""

    def __init__(self, mean: Any, spread: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.mean = np.asarray(mean, np.float32)
        self.spread = np.asarray(spread, np.float32)

    def call(self, x: Tensor) -> Tensor:
        return keras.ops.divide(keras.ops.subtract(x, self.mean), self.spread)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"mean": self.mean.tolist(), "spread": self.spread.tolist()}
