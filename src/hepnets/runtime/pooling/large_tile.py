"""The schedule of `Particles.pool` for a GPU: one large tile, and a loop only for an overflow.

The host waits for the device at each test of a loop's condition, and memory is plentiful. So the
first tiles are computed as one, outside the loop, and JAX keeps their activations for the gradient.
Jets usually fill less than a third of their slots, and the loop then ends at its first test.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import jax.numpy as jnp
from jax import Array

from hepnets.runtime.pooling.compaction import add_rows
from hepnets.runtime.pooling.tiles import TiledParticles

# Up to here every slot is computed, and the host never waits.
FEWEST_SLOTS = 2**17

_TILES, _JOINED_TILES = 8, 3
_LARGEST_TILE = 2**19  # bounds the memory


@dataclass(frozen=True)
class LargeTile:
    particles: TiledParticles
    size: int  # of each tile

    @classmethod
    def pack(cls, features: Sequence[Array], real: Array) -> Self:
        size = min(-(-real.size // _TILES), _LARGEST_TILE)
        return cls(TiledParticles.pack(features, real, size), size)

    def pool(self, function: Callable[..., Array], *per_jet: Array) -> Array:
        particles, joined = self.particles, _JOINED_TILES * self.size
        tile = particles.listed.tile(0, joined, particles.slots)
        values = function(*tile.inputs(particles.per_slot, per_jet))
        sums = add_rows(
            jnp.zeros((particles.jets, values.shape[-1]), values.dtype), tile.jet, values
        )
        overflow = replace(particles, listed=particles.listed.after(joined))
        return sums + overflow.in_tiles(function, per_jet, self.size, store_bytes=0)
