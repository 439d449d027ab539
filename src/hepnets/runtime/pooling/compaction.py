"""The real particles of padded jets as one list, made inside a compiled step of fixed shapes."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

_BLOCK = 128


class Compacted(NamedTuple):
    """The slots that hold particles, in order, and after them filler, which is out of range."""

    slot: Array  # (capacity,) into the flattened slots
    total: Array  # () real particles

    @classmethod
    def of(cls, real: Array, multiple: int) -> Self:
        """`real` is (jets, slots). The capacity is its size, rounded up to a `multiple`."""
        rank = _running_count(real.ravel())
        capacity = -(-real.size // multiple) * multiple
        slot = jnp.full(capacity, real.size, jnp.int32)
        places = jnp.where(real.ravel(), rank - 1, capacity)
        return cls(
            slot.at[places].set(jnp.arange(real.size, dtype=jnp.int32), mode="drop"), rank[-1]
        )

    def after(self, particles: int) -> "Compacted":
        return Compacted(self.slot[particles:], jnp.maximum(self.total - particles, 0))

    def tile(self, index: Array | int, size: int, slots: int) -> "Tile":
        slot = lax.dynamic_slice(self.slot, [index * size], [size], allow_negative_indices=False)
        return Tile(slot, lax.div(slot, jnp.int32(slots)))


class Tile(NamedTuple):
    """A run of the list: each particle's slot and jet."""

    slot: Array
    jet: Array

    def inputs(self, per_slot: Sequence[Array], per_jet: Sequence[Array]) -> list[Array]:
        """A row for each particle. Filler gets 1, which is safe in a log."""
        return [
            *(rows(values, self.slot, 1) for values in per_slot),
            *(rows(values, self.jet, 1) for values in per_jet),
        ]


def rows(values: Any, indices: Array, filler: int) -> Array:
    chosen = jnp.asarray(values).at[indices]
    return chosen.get(
        mode="fill", fill_value=filler, indices_are_sorted=True, wrap_negative_indices=False
    )


def add_rows(totals: Array, indices: Array, values: Array) -> Array:
    chosen = totals.at[indices]
    return chosen.add(values, mode="drop", indices_are_sorted=True, wrap_negative_indices=False)


def _running_count(flags: Array) -> Array:
    """`cumsum`, which is slow to compile, with a product doing the most. It is exact."""
    blocks = jnp.pad(flags, (0, -len(flags) % _BLOCK)).reshape(-1, _BLOCK).astype(jnp.float32)
    within = (blocks @ np.tri(_BLOCK, dtype=np.float32).T).astype(jnp.int32)
    before = jnp.cumsum(within[:, -1]) - within[:, -1]
    return (within + before[:, None]).ravel()[: len(flags)]
