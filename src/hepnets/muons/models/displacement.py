"""A distribution over dxy, the signed distance at which a muon passes the beam."""

import keras
import numpy as np
from keras import layers, ops

from hepnets.layers import Tensor
from hepnets.muons.tracks import Tracks

_TYPICAL_CM, _MIN_SCALE_CM = 30.0, 0.5
_DISPLACED_CM, _DISPLACED_SHARE = 5.0, 0.01


def has_displaced(tracks: Tracks) -> bool:
    """Whether enough of these muons miss the beam to learn by how much."""
    if tracks.dxy_cm is None:
        return False
    return bool(np.mean(np.abs(tracks.dxy_cm) > _DISPLACED_CM) > _DISPLACED_SHARE)


@keras.saving.register_keras_serializable("hepnets")
class Displacement(keras.Layer):
    """Network outputs (batch, 2) → the centre and the scale of a logistic distribution, in cm.

    A track's mirror image passes on the other side of the beam, so the centre follows `sense`.
    """

    def call(self, outputs: Tensor, sense: Tensor) -> Tensor:
        centre, scale = ops.split(outputs, 2, axis=1)
        scale_cm = _MIN_SCALE_CM + _TYPICAL_CM * ops.softplus(scale)
        return ops.concatenate([_TYPICAL_CM * sense * centre, scale_cm], axis=1)


def dxy_head(x: Tensor, sense: Tensor) -> Tensor:
    return Displacement(name="dxy_head")(layers.Dense(2)(x), sense)
