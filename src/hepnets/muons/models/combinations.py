"""No guesses for station combinations that training never saw."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from hepnets.layers import Tensor
from hepnets.muons.tracks import CSC_SLOTS, MASK, Tracks


@keras.saving.register_keras_serializable("hepnets")
class KnownCombinations(keras.Layer):
    """Passes `values` (batch,) on where `Tracks.combination` is one of `known`, and else NaN."""

    def __init__(self, known: Sequence[int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.known = [int(combination) for combination in known]

    def call(self, values: Tensor, hits: Tensor) -> Tensor:
        bits = 2 ** np.arange(len(CSC_SLOTS), dtype=np.float32)
        combination = ops.sum(ops.multiply(1 - hits[:, : len(bits), MASK], bits), 1, keepdims=True)
        is_known = ops.any(ops.equal(combination, np.array(self.known, np.float32)), axis=1)
        return ops.where(is_known, values, np.nan)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"known": self.known}


def guarded(columns: dict[str, Tensor], hits: Tensor, train: Tracks) -> dict[str, Tensor]:
    """A model's output columns, NaN for the station combinations that `train` lacks."""
    known = np.unique(train.combination).tolist()
    return {name: KnownCombinations(known)(values, hits) for name, values in columns.items()}
