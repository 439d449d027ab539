"""What `compact` knows of a track: differences between its hits, mirrored to one sense of bend."""

from itertools import combinations

import keras
import numpy as np
from keras import ops

from hepnets.layers import Tensor
from hepnets.muons.tracks import BEND, CSC_SLOTS, FRONT, MASK, PHI, RING, SLOTS, THETA

# Each other chamber is compared with the CSC beside it, and with two farther ones.
_PARTNERS = {
    "RE1": ("ME1/2", "ME2", "ME3"),
    "RE2": ("ME2", "ME1/2", "ME3"),
    "RE3": ("ME3", "ME1/2", "ME2"),
    "RE4": ("ME4", "ME1/2", "ME2"),
    "GE1/1": ("ME1/1", "ME2", "ME3"),
    "GE2/1": ("ME2", "ME1/1", "ME3"),
    "ME0": ("ME1/1", "ME2", "ME3"),
}
# asinh is linear below these differences, in trigger units, and logarithmic above.
PHI_KNEE, THETA_KNEE, BEND_KNEE = 16.0, 2.0, 4.0


def slot_pairs(slots: int) -> list[tuple[int, int]]:
    """The pairs of slots whose differences are taken: all those of the CSCs come first."""
    others = [
        (SLOTS.index(partner), slot)
        for slot in range(len(CSC_SLOTS), slots)
        for partner in _PARTNERS[SLOTS[slot]]
    ]
    return [*combinations(range(len(CSC_SLOTS)), 2), *others]


@keras.saving.register_keras_serializable("hepnets")
class FoldedDifferences(keras.Layer):
    """Raw hits (batch, slots, 7) → features (batch, n) and the sense of the bend (batch, 1), ±1.

    The features do not change when a track is turned in φ. Mirrored in φ, as a muon of the other
    charge would fly, it keeps its features and changes its sense. A difference to a missing hit
    is zero.
    """

    def call(self, hits: Tensor) -> tuple[Tensor, Tensor]:
        present = 1 - hits[:, :, MASK]
        first, second = np.transpose(slot_pairs(hits.shape[1])).astype(np.int32)
        both = ops.take(present, first, axis=1) * ops.take(present, second, axis=1)
        d_phi, d_theta = (
            both * (ops.take(angle, second, axis=1) - ops.take(angle, first, axis=1))
            for angle in (hits[:, :, PHI], hits[:, :, THETA])
        )
        bend = hits[:, :, BEND]
        sense = _sense(ops.concatenate([d_phi, bend], axis=1))
        hit_count = ops.maximum(ops.sum(present, axis=1, keepdims=True), 1.0)
        features = [
            ops.arcsinh(sense * d_phi / PHI_KNEE),
            ops.arcsinh(d_theta / THETA_KNEE),
            ops.arcsinh(sense * bend / BEND_KNEE),
            ops.sum(hits[:, :, THETA], axis=1, keepdims=True) / hit_count,
            present * (2 * hits[:, :, FRONT] - 1),
            hits[:, :, RING],
            present,
        ]
        return ops.concatenate(features, axis=1), sense


def _sense(signed: Tensor) -> Tensor:
    """The sign of the sum. Where that is zero, the sign of the first term that is not."""
    precedence = 0.5 ** np.arange(signed.shape[1], dtype="float32")
    total = ops.sum(signed, axis=1, keepdims=True)
    leading = ops.sum(ops.multiply(ops.sign(signed), precedence), axis=1, keepdims=True)
    return ops.where(ops.where(total == 0, leading, total) < 0, -1.0, 1.0)
