"""From particles as a file gives them to particles about their jet's axis."""

import math

import keras
from keras import ops

from hepnets.layers import Tensor

_TINY = 1e-30  # in place of the zero total of an empty jet


@keras.saving.register_keras_serializable("hepnets")
class CentredParticles(keras.layers.Layer):
    """(pT, y, φ, …) → (z, Δy, Δφ, …) about the pT-weighted centroid; both are (jets, slots, k).

    Padding has pT = 0 and gets z = 0. No rotation in φ or boost along the beam changes the
    result. It is infrared and collinear safe for a jet that spans less than π in φ.
    """

    def call(self, particles: Tensor) -> Tensor:
        pt, rapidity, phi = (particles[..., column] for column in range(3))
        z = pt / ops.maximum(ops.sum(pt, axis=1, keepdims=True), _TINY)
        # Seen from any one of its particles a jet has no seam. Which one cancels below.
        is_hardest = ops.equal(pt, ops.max(pt, axis=1, keepdims=True))
        phi = phi - ops.max(ops.where(is_hardest, phi, -1 / _TINY), axis=1, keepdims=True)
        phi = phi - 2 * math.pi * ops.round(phi / (2 * math.pi))
        dy, dphi = (x - ops.sum(z * x, axis=1, keepdims=True) for x in (rapidity, phi))
        return ops.concatenate([ops.stack([z, dy, dphi], axis=-1), particles[..., 3:]], axis=-1)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return input_shape


@keras.saving.register_keras_serializable("hepnets")
class JetScale(keras.layers.Layer):
    """What centring takes away, but for φ: (jets, slots, k) → Σ pT and mean y, (jets, 2)."""

    def call(self, particles: Tensor) -> Tensor:
        pt, rapidity = particles[..., 0], particles[..., 1]
        total = ops.sum(pt, axis=1)
        return ops.stack([total, ops.sum(pt * rapidity, axis=1) / (total + _TINY)], axis=-1)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (input_shape[0], 2)
