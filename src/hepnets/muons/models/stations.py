"""The study's view of a track: four stations with seven features each."""

from typing import Any, Self

import keras
import numpy as np
from keras import ops

from hepnets.layers import Tensor
from hepnets.muons.tracks import BEND, CSC_SLOTS, FRONT, MASK, PHI, RING, THETA, TIME, Tracks
from hepnets.training.inference import CompiledModel

STATIONS = 4
NODE_FIELDS = (PHI, THETA, FRONT, BEND, RING, TIME, MASK)
_IS_MASK = np.equal(NODE_FIELDS, MASK).astype(np.float32)
_IS_PHI = np.equal(NODE_FIELDS, PHI).astype(np.float32)


@keras.saving.register_keras_serializable("hepnets")
class StationFeatures(keras.Layer):
    """Raw hits (batch, 5, 7) → standardised (batch, 4, 7), in the order of `NODE_FIELDS`.

    The first station is ME1/1, or ME1/2 where that has no hit. A missing station is all zeros
    but for its mask of 1. With `relative_phi`, φ is counted from the track's first hit.
    """

    def __init__(self, mean: Any, spread: Any, relative_phi: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.mean = np.asarray(mean, np.float32)
        self.spread = np.asarray(spread, np.float32)
        self.relative_phi = relative_phi

    @classmethod
    def fitted(cls, train: Tracks, relative_phi: bool) -> Self:
        """With the mean and spread of the hits that are present in `train`."""
        hits = train.slot_hits(len(CSC_SLOTS))
        unscaled = keras.Sequential([keras.Input(hits.shape[1:]), cls(0, 1, relative_phi)])
        nodes = np.asarray(CompiledModel(unscaled)(hits))
        present = np.ma.array(nodes, np.float64, mask=np.broadcast_to(nodes[..., -1:], nodes.shape))
        mean, spread = present.mean(axis=0).filled(0), present.std(axis=0).filled(0)
        return cls(mean, np.where(spread > 1e-6, spread, 1), relative_phi, name="stations")

    def call(self, hits: Tensor) -> Tensor:
        me1 = ops.where(hits[:, :1, MASK : MASK + 1] == 0, hits[:, :1], hits[:, 1:2])
        stations = ops.concatenate([me1, hits[:, 2:]], axis=1)
        nodes = ops.take(stations, np.array(NODE_FIELDS, np.int32), axis=2)
        missing = stations[:, :, MASK : MASK + 1] != 0
        if self.relative_phi:
            first_phi = stations[:, -1:, PHI : PHI + 1]
            for s in reversed(range(STATIONS - 1)):
                here = stations[:, s : s + 1, PHI : PHI + 1]
                first_phi = ops.where(missing[:, s : s + 1], first_phi, here)
            nodes = nodes - ops.multiply(first_phi, _IS_PHI)
        return ops.where(missing, _IS_MASK, ops.divide(ops.subtract(nodes, self.mean), self.spread))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "mean": self.mean.tolist(),
            "spread": self.spread.tolist(),
            "relative_phi": self.relative_phi,
        }
