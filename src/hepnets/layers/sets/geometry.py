"""Where particles lie in their jet: about its axis, and about its hard core."""

import math
from typing import Any

import keras
from keras import ops

from hepnets.layers import Tensor

_TINY = 1e-30  # in place of the zero total of an empty jet
_RESOLUTION = 1e-3  # in ΔR; it keeps logarithms finite and every feature continuous
_MEDIAN_STEPS = 4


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


@keras.saving.register_keras_serializable("hepnets")
class RandomOrientation(keras.layers.Layer):
    """In training, turns each jet about its axis at random, and mirrors half of them.

    It takes and gives (z, Δy, Δφ, …), (jets, slots, k). Outside training it does nothing.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.seeds = keras.random.SeedGenerator()

    def call(self, particles: Tensor, training: bool = False) -> Tensor:
        if not training:
            return particles
        jets = ops.shape(particles)[0]
        angle = keras.random.uniform((jets, 1), -2 * math.pi, 2 * math.pi, seed=self.seeds)
        cos, sin, mirror = ops.cos(angle), ops.sin(angle), ops.where(angle < 0, -1.0, 1.0)
        z, dy, dphi = (particles[..., column] for column in range(3))
        turned = ops.stack([z, cos * dy - sin * dphi, mirror * (sin * dy + cos * dphi)], axis=-1)
        return ops.concatenate([turned, particles[..., 3:]], axis=-1)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return input_shape


@keras.saving.register_keras_serializable("hepnets")
class JetCore(keras.layers.Layer):
    """The core's (Δy, Δφ), (jets, 2), from centred particles (z, Δy, Δφ, …), (jets, slots, k).

    It is the z⁴-weighted mean position. With `safe` it is the z-weighted median, by Weiszfeld's
    iteration: each step is a ratio of sums linear in z, so infrared and collinear safe.
    """

    def __init__(self, safe: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.safe = safe

    def call(self, particles: Tensor) -> Tensor:
        z, dy, dphi = (particles[..., column] for column in range(3))

        def mean_position(weights: Tensor) -> list[Tensor]:
            total = ops.maximum(ops.sum(weights, axis=1, keepdims=True), _TINY)
            return [ops.sum(weights * x, axis=1, keepdims=True) / total for x in (dy, dphi)]

        if not self.safe:
            return ops.concatenate(mean_position(ops.square(ops.square(z))), axis=-1)
        core = [0.0, 0.0]
        for _ in range(_MEDIAN_STEPS):
            core = mean_position(z / _distance(dy - core[0], dphi - core[1]))
        return ops.concatenate(core, axis=-1)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (input_shape[0], 2)


def geometry(particles: Tensor, core: Tensor, safe: bool) -> Tensor:
    """Δy, Δφ, ΔR and log ΔR from the core, log ΔR from the centroid, and √z and log z.

    `safe` leaves the last two out. `particles` are (..., k) and `core` is (..., 2). The two points
    differ because the centroid recoils against soft, wide radiation.
    """
    z, dy, dphi = (particles[..., column] for column in range(3))
    from_core = [dy - core[..., 0], dphi - core[..., 1]]
    radius = _distance(*from_core)
    angles = [*from_core, radius, ops.log(radius), ops.log(_distance(dy, dphi))]
    return ops.stack(angles if safe else [*angles, ops.sqrt(z), ops.log(z + 1e-7)], axis=-1)


def _distance(dy: Tensor, dphi: Tensor) -> Tensor:
    return ops.sqrt(dy * dy + dphi * dphi + _RESOLUTION**2)
