"""Where a particle lies in its jet, as the `flow` taggers see it.

A jet's centroid recoils against soft, wide radiation, so the hard core is off-centre. Particles
are therefore described from both points.
"""

from typing import Any

import keras
from keras import ops

from hepnets.layers import Tensor

_RESOLUTION = 1e-3  # in ΔR; it keeps logarithms finite and every feature continuous
_MEDIAN_STEPS = 4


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
            total = ops.maximum(ops.sum(weights, axis=1, keepdims=True), 1e-30)
            return [ops.sum(weights * x, axis=1, keepdims=True) / total for x in (dy, dphi)]

        if not self.safe:
            return ops.concatenate(mean_position(ops.square(ops.square(z))), axis=-1)
        core = [0.0, 0.0]
        for _ in range(_MEDIAN_STEPS):
            core = mean_position(z / _distance(dy - core[0], dphi - core[1]))
        return ops.concatenate(core, axis=-1)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (input_shape[0], 2)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "safe": self.safe}


def geometry(particles: Tensor, core: Tensor, safe: bool) -> Tensor:
    """Δy, Δφ, ΔR and log ΔR from the core, log ΔR from the centroid, and √z and log z.

    `safe` leaves the last two out. `particles` are (..., k) and `core` is (..., 2).
    """
    z, dy, dphi = (particles[..., column] for column in range(3))
    from_core = [dy - core[..., 0], dphi - core[..., 1]]
    radius = _distance(*from_core)
    angles = [*from_core, radius, ops.log(radius), ops.log(_distance(dy, dphi))]
    return ops.stack(angles if safe else [*angles, ops.sqrt(z), ops.log(z + 1e-7)], axis=-1)


def _distance(dy: Tensor, dphi: Tensor) -> Tensor:
    return ops.sqrt(dy * dy + dphi * dphi + _RESOLUTION**2)
