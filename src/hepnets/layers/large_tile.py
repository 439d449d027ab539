"""The schedule of `Particles.pool` for a GPU: one large tile, and a loop only for an overflow.

The host waits for the device at each test of a loop's condition, and memory is plentiful. So the
first tiles are computed as one, outside the loop, and JAX keeps their activations for the gradient.
Jets usually fill less than a third of their slots, and the loop then ends at its first test.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import jax
import jax.numpy as jnp
from jax import Array

from hepnets.layers.tiles import TiledParticles

# Up to here every slot is computed, and the host never waits.
FEWEST_SLOTS = 2**17

_TILES, _JOINED_TILES = 8, 3
_LARGEST_TILE = 2**19  # bounds the memory


@dataclass(frozen=True)
class LargeTile:
    particles: TiledParticles

    @classmethod
    def pack(cls, features: Sequence[Array], real: Array) -> Self:
        size = min(-(-real.size // _TILES), _LARGEST_TILE)
        return cls(TiledParticles.pack(features, real, size))

    def pool(self, function: Callable[..., Array], *per_jet: Array) -> Array:
        tiles, jets = self.particles.tiles, self.particles.jets
        slot = tiles.slot[:_JOINED_TILES].ravel()
        is_real = jnp.arange(slot.size) < tiles.total
        jet = jnp.where(is_real, tiles.jet[:_JOINED_TILES].ravel(), jets)
        values = function(
            *(jnp.where(is_real[:, None], values[slot], 1) for values in self.particles.per_slot),
            *(values.at[jet].get(mode="clip", indices_are_sorted=True) for values in per_jet),
        )
        sums = jax.ops.segment_sum(values, jet, jets, indices_are_sorted=True)
        overflow = replace(self.particles, tiles=tiles.after(_JOINED_TILES))
        return sums + overflow.pool(function, *per_jet)
