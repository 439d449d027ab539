"""Sums over the real particles of padded jets: what every set network is made of."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import keras
from keras import ops

from hepnets.layers import Tensor
from hepnets.runtime.device import HAS_POOLED, on_jax_cpu
from hepnets.runtime.jax_internals import can_loop_over_tiles
from hepnets.runtime.pooling import large_tile, tiles
from hepnets.runtime.pooling.shards import ShardedParticles, batch_sharding

_FEWEST_SLOTS = 64


class Particles(Protocol):
    def pool(self, function: Callable[..., Tensor], *per_jet: Tensor) -> Tensor:
        """Σᵢ function(*featuresᵢ, *per_jet) over each jet's real particles: (jets, width).

        Each of `per_jet` is (jets, k), and is broadcast back to its jet's particles. `function`
        gets arrays of shape (..., k) and returns one of shape (..., width). It may use layers
        that are already built, but must treat each particle on its own and change no state.
        """


@dataclass(frozen=True)
class PaddedParticles:
    """The plain form, for any backend: every slot is computed, and padding is then left out."""

    features: Sequence[Tensor]
    real: Tensor

    def pool(self, function: Callable[..., Tensor], *per_jet: Tensor) -> Tensor:
        HAS_POOLED.set(True)
        real = ops.expand_dims(self.real, -1)
        # Even a discarded NaN ruins the gradient, so padding becomes 1, which is safe in a log.
        features = [ops.where(real, feature, ops.ones_like(feature)) for feature in self.features]
        every_slot = ops.zeros_like(real)
        spread = [ops.expand_dims(v, 1) + ops.cast(every_slot, v.dtype) for v in per_jet]
        values = function(*features, *spread)
        return ops.sum(ops.where(real, values, ops.zeros_like(values)), axis=1)


def pack(features: Sequence[Tensor], real: Tensor) -> Particles:
    """Gather the particles for `pool`, whose cost then follows their number and not the padding.

    `features` are (jets, slots, k) and `real` is a boolean (jets, slots). Whatever is in the
    other slots, even NaN, affects neither values nor gradients.
    """
    is_fixed = all(isinstance(size, int) for size in real.shape)
    if not (keras.backend.backend() == "jax" and is_fixed and can_loop_over_tiles()):
        return PaddedParticles(features, real)
    HAS_POOLED.set(True)
    if sharding := batch_sharding(len(real)):
        return ShardedParticles(features, real, sharding, _pack_on_one_device)
    return _pack_on_one_device(features, real)


def _pack_on_one_device(features: Sequence[Tensor], real: Tensor) -> Particles:
    if on_jax_cpu() and real.size > tiles.fewest_slots():
        return tiles.TiledParticles.pack(features, real)
    if not on_jax_cpu() and real.size > large_tile.FEWEST_SLOTS:
        return large_tile.LargeTile.pack(features, real)
    return PaddedParticles(features, real)


def slots_for(most_particles: int) -> int:
    """A slot count from a short list (64, 128, 160, 192, 224, 256, 320, …): each one compiles."""
    if most_particles <= 2 * _FEWEST_SLOTS:
        return _FEWEST_SLOTS if most_particles <= _FEWEST_SLOTS else 2 * _FEWEST_SLOTS
    step = 2 ** ((most_particles - 1).bit_length() - 3)
    return math.ceil(most_particles / step) * step
