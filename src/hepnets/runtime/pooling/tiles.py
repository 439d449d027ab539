"""The CPU's schedule of `Particles.pool`: real particles only, one cache-sized tile at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import jax
from jax import Array

from hepnets.runtime import jax_internals
from hepnets.runtime.device import HAS_ONE_CORE
from hepnets.runtime.pooling.compaction import Compacted
from hepnets.runtime.pooling.tile_loop import Loop, Operands, summed

USUAL_TILE = 2048

_SMALLEST_TILE, _LARGEST_TILE = 512, 8192
# In a tile's widest array. XLA shares a product among cores only from about the first of these.
_VALUES_FOR_ALL_CORES, _VALUES_FOR_ONE_CORE = 2**18, 2**16
# Past 32 MB in all, glibc maps a step's memory anew each time, which can double the step's time.
_STORE_BYTES = 15 * 2**20


def fewest_slots() -> int:
    """Up to here it is quicker to compute every slot."""
    return _SMALLEST_TILE if HAS_ONE_CORE.get() else USUAL_TILE


@dataclass(frozen=True)
class TiledParticles:
    per_slot: Sequence[Array]  # each (jets × slots, k)
    listed: Compacted
    jets: int
    slots: int

    _trace_with_store: ClassVar[object] = None

    @classmethod
    def pack(cls, features: Sequence[Array], real: Array) -> Self:
        per_slot = [feature.reshape(real.size, -1) for feature in features]
        return cls(per_slot, Compacted.of(real, cls.largest_tile(real.size)), *real.shape)

    @staticmethod
    def largest_tile(slots: int) -> int:
        """For a batch of so many slots. Every tile's size divides it."""
        return _LARGEST_TILE

    def pool(self, function: Callable[..., Array], *per_jet: Array) -> Array:
        size = self._size(self._traced(function, per_jet, 1))
        return self.in_tiles(function, per_jet, size, self._store_bytes())

    def in_tiles(
        self, function: Callable[..., Array], per_jet: Sequence[Array], size: int, store_bytes: int
    ) -> Array:
        traced = self._traced(function, per_jet, size)
        loop = Loop(traced.jaxpr, self.jets, self.slots, size, store_bytes)
        return summed(loop, self.listed, Operands(traced.consts, self.per_slot, list(per_jet)))

    def _traced(self, function: Callable[..., Array], per_jet: Sequence[Array], size: int) -> Any:
        """Tracing turns the weights that `function` closes over into explicit operands."""
        given = (*self.per_slot, *per_jet)
        shapes = [jax.ShapeDtypeStruct((size, values.shape[-1]), values.dtype) for values in given]
        return jax.make_jaxpr(function)(*shapes)

    def _size(self, traced: Any) -> int:
        """A power of two that suits the function's width, and leaves little of a batch unfilled."""
        made = [value.aval for equation in traced.eqns for value in equation.outvars]
        width = max(
            (size for value in made for size in getattr(value, "shape", ())[-1:]), default=1
        )
        values = _VALUES_FOR_ONE_CORE if HAS_ONE_CORE.get() else _VALUES_FOR_ALL_CORES
        size = min(values // width, max(USUAL_TILE, self.jets * self.slots // 6), _LARGEST_TILE)
        return 2 ** (max(size, _SMALLEST_TILE).bit_length() - 1)

    @classmethod
    def _store_bytes(cls) -> int:
        """There is room for one store in a step, which goes to its first sum."""
        trace = jax_internals.find("get_opaque_trace_state")()
        previous, cls._trace_with_store = cls._trace_with_store, trace
        return 0 if trace == previous else _STORE_BYTES
