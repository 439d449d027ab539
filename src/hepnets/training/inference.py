"""Prediction without the per-call set-up of `keras.Model.predict`."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from itertools import pairwise
from typing import Any

import jax
import keras
import numpy as np

from hepnets.core.cores import usable_cores
from hepnets.data.rows import Rows
from hepnets.runtime.constant_weights import ConstantWeights
from hepnets.runtime.device import on_jax_cpu
from hepnets.runtime.forks import require_living_jax
from hepnets.runtime.programs import Program

# Short inputs are filled up to one of a few sizes, because each new size compiles anew.
_SIZE_STEP = 8
_FEW_ROWS, _TILE_ROWS = 64, 256
# Up to here constants gain a batch nothing, and a program without them can come from the cache.
_FEW_WEIGHTS = 20_000

Forward = Callable[[Any], Any]


class CompiledModel:
    """A model's forward pass, compiled once per input shape. It always uses current weights.

    It runs on this process's devices only, and takes no notice of `keras.distribution`.

    `small` suits a network of few operations on rows of fixed size. Where that is quicker, its
    weights are compiled in as constants, so that a change to them compiles anew. On a CPU it takes
    a batch in tiles that stay in the processor's cache.
    """

    def __init__(self, model: keras.Model, small: bool = False) -> None:
        self._model = model
        self._variables = model.variables
        self._small = small
        self._on_jax = keras.backend.backend() == "jax"
        self._on_all_cores = Program(self._forward)
        self._on_one_core = Program(self._forward, one_core=True)
        self._has_many_weights = sum(math.prod(v.shape) for v in self._variables) > _FEW_WEIGHTS
        if small:
            self._constant = ConstantWeights(self._forward, self._variables)

    def __reduce__(self) -> tuple:
        """Compiled programs do not pickle. An owner's own reference to the model stays shared."""
        return type(self), (self._model, self._small)

    def _forward(self, values: list[Any], x: Any) -> Any:
        def apply(batch: Any) -> Any:
            state = keras.StatelessScope(list(zip(self._variables, values, strict=True)))
            with state, _exactly_on_one_device():
                return self._model(batch, training=False)

        tiles, rest = divmod(len(jax.tree.leaves(x)[0]), _TILE_ROWS)
        if not (self._small and on_jax_cpu()) or rest or tiles < 2:
            return apply(x)
        tiled = jax.tree.map(lambda a: a.reshape(tiles, _TILE_ROWS, *a.shape[1:]), x)
        return jax.tree.map(lambda a: a.reshape(-1, *a.shape[2:]), jax.lax.map(apply, tiled))

    def __call__(self, x: Any) -> Any:
        """The output for one batch. JAX may return before it has finished computing."""
        if not self._on_jax:
            return self._model.predict_on_batch(x)
        require_living_jax()
        if self._small and (self._has_many_weights or len(jax.tree.leaves(x)[0]) <= _FEW_ROWS):
            return self._constant.program()(x)
        return self._on_all_cores(self._local_values(), x)

    def predict(
        self, count: int, inputs: Callable[[Rows], Any], batch_size: int, filler: Any = 0.0
    ) -> Any:
        """NumPy outputs for `count` rows, where `inputs` maps rows to the model's input.

        A short batch is filled with rows of `filler`, which cost nothing if that means padding.
        """
        if count == 0:
            return jax.tree.map(
                lambda out: np.zeros((0, *out.shape[1:]), out.dtype), self._model.output
            )
        if count == 1:
            return jax.tree.map(np.array, self(inputs(slice(0, 1))))
        size = 1
        while size < min(count, batch_size):
            size = min(size * _SIZE_STEP, batch_size)
        forwards, at_once = self._schedule() if count > size else ([self], 1)
        parts = _even_parts(count, size, at_once)

        def output(index: int) -> Any:
            rows = parts[index]
            batch = filled(inputs(rows), size, filler)
            outputs = forwards[index % len(forwards)](batch)
            return jax.tree.map(lambda a: np.asarray(a)[: rows.stop - rows.start], outputs)

        outputs = (_threads(at_once).map if at_once > 1 else map)(output, range(len(parts)))
        return jax.tree.map(lambda *arrays: np.concatenate(arrays), *outputs)

    def _schedule(self) -> tuple[list[Forward], int]:
        """The forward passes that take batches in turn, and how many batches run at once."""
        if not self._on_jax:
            return [self], 1
        require_living_jax()
        values, devices, cores = self._local_values(), jax.local_devices(), usable_cores()
        if len(devices) > 1 or not on_jax_cpu():
            copies = [jax.device_put(values, device) for device in devices]
            # One batch is built and sent while another is computed.
            return [partial(self._on_all_cores, copy) for copy in copies], 2 * len(devices)
        # Cores that each take a batch wait for one another less than cores that share one.
        if self._small and self._has_many_weights:
            return [self._constant.program(one_core=True)], cores
        return [partial(self._on_one_core, values)], cores

    def _local_values(self) -> list[Any]:
        return [_local(variable.value) for variable in self._variables]


@cache
def _threads(count: int) -> ThreadPoolExecutor:
    """Kept between calls, as new threads take some milliseconds to spread over the cores."""
    return ThreadPoolExecutor(count)


def _even_parts(count: int, size: int, at_once: int) -> list[slice]:
    """Runs of at most `size` rows, of which the last few are shorter, so as to end together."""
    rest = count % (size * at_once)
    last = math.ceil(rest / min(at_once, 2 * math.ceil(rest / size))) if rest else size
    starts = [*range(0, count - rest, size), *range(count - rest, count, last), count]
    return [slice(*ends) for ends in pairwise(starts)]


def filled(batch: Any, rows: int, filler: Any = 0.0) -> Any:
    """The arrays of a batch, made up to so many rows with one `filler`, or with one for each."""

    def fill(values: np.ndarray, value: float) -> np.ndarray:
        rest = np.full((rows - len(values), *values.shape[1:]), value, values.dtype)
        return np.concatenate([values, rest]) if len(rest) else values

    return jax.tree.map(fill, batch, jax.tree.broadcast(filler, batch))


def _local(value: Any) -> Any:
    """A weight on one device, where a distribution had it on several."""
    if not isinstance(value, jax.Array) or len(value.sharding.device_set) == 1:
        return value
    return value.addressable_data(0) if value.is_fully_replicated else np.asarray(value)


@contextmanager
def _exactly_on_one_device() -> Iterator[None]:
    """Left alone, a GPU rounds float32 factors to the 10 bits of TF32, and outputs move by 10⁻³."""
    precision = jax.default_matmul_precision.value or (None if on_jax_cpu() else "highest")
    distribution = keras.distribution.distribution()
    keras.distribution.set_distribution(None)  # for this thread only
    try:
        with jax.default_matmul_precision(precision):
            yield
    finally:
        keras.distribution.set_distribution(distribution)
