"""The JAX schedule of `Particles.pool`: real particles only, one cache-sized tile at a time.

Shapes stay fixed and only the number of loop passes depends on the data, so it compiles once.
JAX cannot differentiate such a loop; the backward pass is a second loop that recomputes each tile.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.custom_derivatives import custom_vjp_primal_tree_values
from jax.extend.core import ClosedJaxpr, Jaxpr, jaxpr_as_fun

CACHED_PARTICLES = 2048


class Tiles(NamedTuple):
    """Which slots hold particles. The last tile is filled with copies of the first particle."""

    slot: Array  # (tiles, tile size) into the flattened slots
    jet: Array  # (tiles, tile size) the jet that the slot belongs to
    total: Array  # () real particles

    @property
    def used(self) -> Array:
        return -(-self.total // self.slot.shape[1])

    def after(self, tiles: int) -> "Tiles":
        rest = jnp.maximum(self.total - tiles * self.slot.shape[1], 0)
        return Tiles(self.slot[tiles:], self.jet[tiles:], rest)

    def destination(self, tile: Array, jets: int) -> Array:
        """The sum that each particle of a tile joins: out of range, so none, for the filler."""
        size = self.slot.shape[1]
        return jnp.where(tile * size + jnp.arange(size) < self.total, self.jet[tile], jets)


class Operands(NamedTuple):
    """Everything that the pooled function reads."""

    weights: Sequence[Any]
    per_slot: Sequence[Any]
    per_jet: Sequence[Any]

    def of_tile(self, tiles: Tiles, tile: Array) -> "Operands":
        return Operands(
            self.weights,
            [values[tiles.slot[tile]] for values in self.per_slot],
            [values[tiles.jet[tile]] for values in self.per_jet],
        )


@dataclass(frozen=True)
class TiledParticles:
    per_slot: Sequence[Array]  # each (jets × slots, k)
    tiles: Tiles
    jets: int

    @classmethod
    def pack(cls, features: Sequence[Array], real: Array, size: int = CACHED_PARTICLES) -> Self:
        jets, slots = real.shape
        real = real.ravel()
        capacity = -(-real.size // size) * size
        rank = jnp.cumsum(real, dtype=jnp.int32)
        slot = jnp.full(capacity, jnp.argmax(real), jnp.int32)
        slot = slot.at[jnp.where(real, rank - 1, capacity)].set(
            jnp.arange(real.size, dtype=jnp.int32), mode="drop"
        )
        slot = slot.reshape(-1, size)
        tiles = Tiles(slot, lax.div(slot, jnp.int32(slots)), rank[-1])
        return cls([feature.reshape(real.size, -1) for feature in features], tiles, jets)

    def pool(self, function: Callable[..., Array], *per_jet: Array) -> Array:
        # Tracing turns the weights that `function` closes over into explicit operands.
        traced = jax.make_jaxpr(function)(
            *(
                jax.ShapeDtypeStruct((self.tiles.slot.shape[1], values.shape[-1]), values.dtype)
                for values in (*self.per_slot, *per_jet)
            )
        )
        operands = Operands(traced.consts, self.per_slot, list(per_jet))
        return _pool(traced.jaxpr, self.jets, self.tiles, operands)


def _apply(function: Jaxpr, operands: Operands) -> Array:
    bound = jaxpr_as_fun(ClosedJaxpr(function, operands.weights))
    (values,) = bound(*operands.per_slot, *operands.per_jet)
    return values


@partial(jax.custom_vjp, nondiff_argnums=(0, 1))
def _pool(function: Jaxpr, jets: int, tiles: Tiles, operands: Operands) -> Array:
    def add_tile(tile: Array, sums: Array) -> Array:
        values = _apply(function, operands.of_tile(tiles, tile))
        return sums.at[tiles.destination(tile, jets)].add(values, mode="drop")

    result: Any = function.outvars[0].aval
    return lax.fori_loop(0, tiles.used, add_tile, jnp.zeros((jets, result.shape[-1]), result.dtype))


def _pool_forward(function: Jaxpr, jets: int, tiles: Tiles, operands: Operands) -> Any:
    # None marks an operand whose gradient nobody asked for, usually the input itself.
    zeros = jax.tree.map(
        lambda x: jnp.zeros(x.value.shape, x.value.dtype) if x.perturbed else None, operands
    )
    tiles, operands = custom_vjp_primal_tree_values((tiles, operands))
    return _pool(function, jets, tiles, operands), (tiles, operands, zeros)


def _pool_backward(function: Jaxpr, jets: int, saved: Any, upstream: Array) -> Any:
    tiles, operands, zeros = saved

    def add_tile(tile: Array, totals: Operands) -> Operands:
        _, pull_back = jax.vjp(partial(_apply, function), operands.of_tile(tiles, tile))
        (part,) = pull_back(
            jnp.asarray(upstream).at[tiles.destination(tile, jets)].get(mode="fill", fill_value=0)
        )
        slot, jet = tiles.slot[tile], tiles.jet[tile]
        return Operands(
            _accumulate(jnp.add, totals.weights, part.weights),
            _accumulate(lambda t, p: t.at[slot].add(p), totals.per_slot, part.per_slot),
            _accumulate(lambda t, p: t.at[jet].add(p), totals.per_jet, part.per_jet),
        )

    return None, lax.fori_loop(0, tiles.used, add_tile, zeros)


def _accumulate(add: Callable[..., Array], totals: Sequence[Any], parts: Sequence[Any]) -> list:
    pairs = zip(totals, parts, strict=True)
    return [None if total is None else add(total, part) for total, part in pairs]


_pool.defvjp(_pool_forward, _pool_backward, symbolic_zeros=True)
