"""No guesses for station combinations that training never saw."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from hepnets.layers.particles import Tensor
from hepnets.muons.tracks import CSC_SLOTS, MASK, Tracks


@keras.saving.register_keras_serializable("hepnets")
class KnownCombinations(keras.Layer):
    """Passes `values` (batch,) on where `Tracks.combination` is one of `known`, and else NaN."""

    def __init__(self, known: Sequence[int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.known = [int(combination) for combination in known]

    def call(self, values: Tensor, hits: Tensor) -> Tensor:
        combination = sum((1 - hits[:, slot, MASK]) * 2**slot for slot in range(len(CSC_SLOTS)))
        is_known = np.isin(np.arange(2 ** len(CSC_SLOTS)), self.known)
        return ops.where(ops.take(is_known, ops.cast(combination, "int32")), values, np.nan)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"known": self.known}


def guarded(columns: dict[str, Tensor], hits: Tensor, train: Tracks) -> dict[str, Tensor]:
    """A model's output columns, NaN for the station combinations that `train` lacks."""
    known = np.unique(train.combination).tolist()
    return {
        name: KnownCombinations(known, name=name)(values, hits) for name, values in columns.items()
    }
