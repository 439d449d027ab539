"""The schedule of `Particles.pool` for a GPU: one large tile, and a loop only for an overflow.

The host waits for the device at each test of a loop's condition, and memory is plentiful. So the
first tiles are computed as one, outside the loop, and JAX keeps their activations for the gradient.
Jets usually fill less than a third of their slots, and the loop then ends at its first test.
"""

from collections.abc import Callable
from dataclasses import replace

import jax.numpy as jnp
from jax import Array

from hepnets.runtime.pooling.compaction import add_rows
from hepnets.runtime.pooling.tiles import TiledParticles

# Up to here every slot is computed, and the host never waits.
FEWEST_SLOTS = 2**17

_TILES, _JOINED_TILES = 8, 3
_LARGEST_TILE = 2**19  # bounds the memory


class LargeTile(TiledParticles):
    @staticmethod
    def largest_tile(slots: int) -> int:
        return min(-(-slots // _TILES), _LARGEST_TILE)

    def pool(self, function: Callable[..., Array], *per_jet: Array) -> Array:
        size = self.largest_tile(self.jets * self.slots)
        tile = self.listed.tile(0, _JOINED_TILES * size, self.slots)
        values = function(*tile.inputs(self.per_slot, per_jet))
        sums = add_rows(jnp.zeros((self.jets, values.shape[-1]), values.dtype), tile.jet, values)
        overflow = replace(self, listed=self.listed.after(_JOINED_TILES * size))
        return sums + overflow.in_tiles(function, per_jet, size, store_bytes=0)
