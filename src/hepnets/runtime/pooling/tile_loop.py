"""A differentiable sum over as many tiles as the particles fill.

Shapes stay fixed and only the number of loop passes depends on the data, so it compiles once.
JAX cannot differentiate such a loop, so the backward pass is a second one. It reads the costly
activations of as many tiles as a store holds, and recomputes everything else.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from hepnets.runtime import jax_internals
from hepnets.runtime.pooling.compaction import Compacted, Tile, add_rows, rows

_LEAST_STORED_SHARE = 0.1  # of the slots, below which a store gains nothing
# A product with fewer terms in each sum is recomputed as quickly as it is stored and read.
_FEWEST_TERMS = 64

Store = dict[int, Array]  # (tiles, …) for each place among a tile's residuals


class Operands(NamedTuple):
    """Everything that the pooled function reads."""

    weights: Sequence[Any]
    per_slot: Sequence[Any]
    per_jet: Sequence[Any]

    def of_tile(self, tile: Tile) -> list[Array]:
        return [*self.weights, *tile.inputs(self.per_slot, self.per_jet)]


@dataclass(frozen=True)
class Loop:
    """What is known of a loop over tiles when it is compiled."""

    function: Any  # the jaxpr of one tile
    jets: int
    slots: int
    size: int  # particles in a tile
    store_bytes: int

    @property
    def most_passes(self) -> int:
        return -(-self.jets * self.slots // self.size)

    def tile(self, listed: Compacted, index: Array | int) -> Tile:
        return listed.tile(index, self.size, self.slots)

    def passes(self, listed: Compacted) -> Array:
        return lax.div(listed.total + (self.size - 1), jnp.int32(self.size))

    def zero_sums(self) -> Array:
        result: Any = self.function.outvars[0].aval
        return jnp.zeros((self.jets, result.shape[-1]), result.dtype)

    def apply(self, arguments: Sequence[Array]) -> Array:
        weights = len(self.function.constvars)
        evaluate = jax_internals.find("eval_jaxpr")
        return evaluate(self.function, arguments[:weights], *arguments[weights:])[0]

    def linearise(self, arguments: Sequence[Array], gradients: Operands) -> tuple[Array, Any]:
        """A tile's values, and their pull-back to the operands that have one of `gradients`."""

        def apply(varied: list[Any]) -> Array:
            return self.apply(
                [a if v is None else v for a, v in zip(arguments, varied, strict=True)]
            )

        wanted = (gradient is not None for part in gradients for gradient in part)
        return jax.vjp(apply, [a if w else None for a, w in zip(arguments, wanted, strict=True)])


@partial(jax.custom_vjp, nondiff_argnums=(0,))
def summed(loop: Loop, listed: Compacted, operands: Operands) -> Array:
    def add_tile(index: Array, sums: Array) -> Array:
        tile = loop.tile(listed, index)
        return add_rows(sums, tile.jet, loop.apply(operands.of_tile(tile)))

    return lax.fori_loop(0, loop.passes(listed), add_tile, loop.zero_sums())


def _forward(loop: Loop, listed: Compacted, operands: Operands) -> Any:
    # None marks an operand whose gradient nobody asked for, usually the input itself.
    zeros = jax.tree.map(
        lambda x: jnp.zeros(x.value.shape, x.value.dtype) if x.perturbed else None, operands
    )
    listed, operands = jax.tree.map(lambda x: x.value, (listed, operands))

    def add_tile(index: Array, carried: tuple[Array, Store]) -> tuple[Array, Store]:
        sums, store = carried
        tile = loop.tile(listed, index)
        values, pull_back = loop.linearise(operands.of_tile(tile), zeros)
        residuals = jax.tree.leaves(pull_back)
        # Past the store's end the index is clamped, so that its last entry holds the last tile.
        return add_rows(sums, tile.jet, values), {
            place: lax.dynamic_update_index_in_dim(kept, residuals[place], index, 0)
            for place, kept in store.items()
        }

    start = loop.zero_sums(), _empty_store(loop, listed, operands, zeros)
    sums, store = lax.fori_loop(0, loop.passes(listed), add_tile, start)
    return sums, (listed, operands, zeros, store)


def _empty_store(loop: Loop, listed: Compacted, operands: Operands, zeros: Operands) -> Store:
    def residuals(listed: Compacted, operands: Operands) -> list[Array]:
        return jax.tree.leaves(loop.linearise(operands.of_tile(loop.tile(listed, 0)), zeros)[1])

    costly = _costly_outputs(residuals, listed, operands)
    tile_bytes = sum(value.size * value.dtype.itemsize for value in costly.values())
    tiles = min(loop.most_passes, loop.store_bytes // max(1, tile_bytes))
    if tiles < _LEAST_STORED_SHARE * loop.most_passes:
        return {}
    return {place: jnp.zeros((tiles, *value.shape), value.dtype) for place, value in costly.items()}


def _costly_outputs(function: Callable[..., list[Any]], *arguments: Any) -> dict[int, Any]:
    """The place, shape and type of each output of `function` that depends on a large product."""
    jaxpr = jax.make_jaxpr(function)(*arguments).jaxpr
    costly: set[int] = set()  # by identity, as a literal has no hash
    for equation in jaxpr.eqns:
        if _has_large_product(equation) or costly.intersection(map(id, equation.invars)):
            costly.update(map(id, equation.outvars))
    return {place: value.aval for place, value in enumerate(jaxpr.outvars) if id(value) in costly}


def _has_large_product(equation: Any) -> bool:
    if equation.primitive.name == "dot_general":
        (summed, _), _ = equation.params["dimension_numbers"]
        factor = equation.invars[0].aval
        return math.prod(factor.shape[axis] for axis in summed) >= _FEWEST_TERMS
    inner = jax_internals.find("jaxprs_in_params")(equation.params)
    return any(_has_large_product(part) for jaxpr in inner for part in jaxpr.eqns)


def _backward(loop: Loop, saved: Any, upstream: Array) -> Any:
    listed, operands, totals, store = saved

    def add_tile(store: Store, index: Array, totals: Operands) -> Operands:
        tile = loop.tile(listed, index)
        residuals, structure = jax.tree.flatten(loop.linearise(operands.of_tile(tile), totals)[1])
        for place, kept in store.items():  # the compiler then drops their computation
            residuals[place] = lax.dynamic_index_in_dim(kept, index, keepdims=False)
        (parts,) = jax.tree.unflatten(structure, residuals)(rows(upstream, tile.jet, 0))
        return _accumulated(totals, parts, tile)

    done, passes = jnp.int32(0), loop.passes(listed)
    room = min(map(len, store.values()), default=0)
    if store:
        done = jnp.where(passes > room, room - 1, passes)
        totals = lax.fori_loop(0, done, partial(add_tile, store), totals)
    if room < loop.most_passes:
        totals = lax.fori_loop(done, passes, partial(add_tile, {}), totals)
    return None, totals


def _accumulated(totals: Operands, parts: Sequence[Any], tile: Tile) -> Operands:
    remaining = iter(parts)

    def added(total: Any, indices: Array | None) -> Any:
        part = next(remaining)
        if total is None:
            return None
        return total + part if indices is None else add_rows(total, indices, part)

    return Operands(
        [added(total, None) for total in totals.weights],
        [added(total, tile.slot) for total in totals.per_slot],
        [added(total, tile.jet) for total in totals.per_jet],
    )


summed.defvjp(_forward, _backward, symbolic_zeros=True)
