"""The study's view of a track: four stations with seven features each."""

from typing import Any, Self

import keras
import numpy as np
from keras import ops

from hepnets.layers.graph.columns import Tensor
from hepnets.muons.models.scaling import Standardise, mean_and_spread, sample
from hepnets.muons.tracks import BEND, CSC_SLOTS, FRONT, MASK, PHI, RING, THETA, TIME, Tracks
from hepnets.training.inference import CompiledModel

STATIONS = 4
NODE_FIELDS = (PHI, THETA, FRONT, BEND, RING, TIME, MASK)
_IS_MASK = np.equal(NODE_FIELDS, MASK).astype(np.float32)
_IS_PHI = np.equal(NODE_FIELDS, PHI).astype(np.float32)


@keras.saving.register_keras_serializable("hepnets")
class StationFeatures(Standardise):
    """Raw hits (batch, 5, 7) → standardised (batch, 4, 7), in the order of `NODE_FIELDS`.

    The first station is ME1/1, or ME1/2 where that has no hit. A missing station is all zeros
    but for its mask of 1. With `relative_phi`, φ is counted from the track's first hit.
    """

    def __init__(self, mean: Any, spread: Any, relative_phi: bool, **kwargs: Any) -> None:
        super().__init__(mean, spread, **kwargs)
        self.relative_phi = relative_phi

    @classmethod
    def fitted(cls, train: Tracks, relative_phi: bool) -> Self:
        """With the mean and spread of the hits that are present in `train`."""
        hits = sample(train).slot_hits(len(CSC_SLOTS))
        unscaled = keras.Sequential([keras.Input(hits.shape[1:]), cls(0, 1, relative_phi)])
        nodes = np.asarray(CompiledModel(unscaled)(hits))
        mean, spread = mean_and_spread(nodes, counted=nodes[..., -1:] == 0)
        return cls(mean, spread, relative_phi, name="stations")

    def call(self, hits: Tensor) -> Tensor:
        me1 = ops.where(hits[:, :1, MASK : MASK + 1] == 0, hits[:, :1], hits[:, 1:2])
        stations = ops.concatenate([me1, hits[:, 2:]], axis=1)
        nodes = ops.stack([stations[:, :, field] for field in NODE_FIELDS], axis=2)
        missing = stations[:, :, MASK : MASK + 1] != 0
        if self.relative_phi:
            first_phi = stations[:, -1:, PHI : PHI + 1]
            for s in reversed(range(STATIONS - 1)):
                here = stations[:, s : s + 1, PHI : PHI + 1]
                first_phi = ops.where(missing[:, s : s + 1], first_phi, here)
            nodes = nodes - ops.multiply(first_phi, _IS_PHI)
        return ops.where(missing, _IS_MASK, super().call(nodes))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"relative_phi": self.relative_phi}
