"""Prediction without the per-call set-up of `keras.Model.predict`."""

import operator
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

import jax
import keras
import numpy as np

from hepnets.layers.device import on_jax_cpu
from hepnets.origins import Rows

# Short inputs are filled up to one of a few sizes, because each new size compiles anew.
_SIZE_STEP = 8
_TILE_ROWS = 256
_LARGE_BATCHES = 4  # at a time, to bound the memory


class CompiledModel:
    """A model's forward pass, compiled once per input shape. It always uses current weights.

    It runs on this process's devices only, and takes no notice of `keras.distribution`.

    `small` suits a network of few operations on rows of fixed size. Its weights are compiled in
    as constants, so one row takes half the time but a change to them compiles anew; and on a CPU
    each core takes whole batches, in tiles that stay in its cache.
    """

    def __init__(self, model: keras.Model, small: bool = False) -> None:
        self._model = model
        self._variables = model.variables
        self._small = small
        self._on_jax = keras.backend.backend() == "jax"
        self._on_cpu = on_jax_cpu()
        self._tiled = small and self._on_cpu
        self._embedded: list[Any] | None = None
        self._with_weights = jax.jit(self._forward)

    def _forward(self, values: list[Any], x: Any) -> Any:
        def apply(batch: Any) -> Any:
            state = list(zip(self._variables, values, strict=True))
            with keras.StatelessScope(state), _on_one_device(), _exact_products():
                return self._model(batch, training=False)

        tiles, rest = divmod(len(jax.tree.leaves(x)[0]), _TILE_ROWS)
        if not self._tiled or rest or tiles < 2:
            return apply(x)
        tiled = jax.tree.map(lambda a: a.reshape(tiles, _TILE_ROWS, *a.shape[1:]), x)
        return jax.tree.map(lambda a: a.reshape(-1, *a.shape[2:]), jax.lax.map(apply, tiled))

    def __call__(self, x: Any) -> Any:
        """The output for one batch. JAX may return before it has finished computing."""
        if not self._on_jax:
            return self._model.predict_on_batch(x)
        if not self._small:
            return self._with_weights(self._local_values(), x)
        # The public `value` would take as long as the network itself.
        values = [variable._value for variable in self._variables]
        if self._embedded is None or not all(map(operator.is_, values, self._embedded)):
            self._compiled = jax.jit(partial(self._forward, self._local_values()))
            self._embedded = values
        return self._compiled(x)

    def _local_values(self) -> list[Any]:
        return [_local(variable.value) for variable in self._variables]

    def _on_devices(self) -> list[Callable[[Any], Any]]:
        """The forward pass on each local device, with a copy of the weights there."""
        devices = jax.local_devices() if self._on_jax else []
        if len(devices) < 2:
            return [self]
        values = self._local_values()
        return [partial(self._with_weights, jax.device_put(values, device)) for device in devices]

    def predict(self, count: int, inputs: Callable[[Rows], Any], batch_size: int) -> Any:
        """NumPy outputs for `count` rows, where `inputs` maps rows to the model's input."""
        if count == 0:
            return jax.tree.map(
                lambda out: np.zeros((0, *out.shape[1:]), out.dtype), self._model.output
            )
        if count == 1:
            return jax.tree.map(np.array, self(inputs(slice(0, 1))))
        size = 1
        while size < min(count, batch_size):
            size = min(size * _SIZE_STEP, batch_size)

        def batch_from(start: int) -> Any:
            stop = start + size
            filled = stop > count
            return inputs(
                np.arange(start, stop).clip(max=count - 1) if filled else slice(start, stop)
            )

        forwards = self._on_devices() if count > size else [self]

        def output_from(start: int) -> Any:
            forward = forwards[start // size % len(forwards)]
            return jax.tree.map(np.asarray, forward(batch_from(start)))

        outputs = [output_from(0)]  # alone, as it may compile
        starts = range(size, count, size)
        if self._on_jax and starts:
            with ThreadPoolExecutor(self._batches_at_once(len(forwards))) as pool:
                outputs += pool.map(output_from, starts)
        else:
            outputs += map(output_from, starts)
        return jax.tree.map(lambda *parts: np.concatenate(parts)[:count], *outputs)

    def _batches_at_once(self, devices: int) -> int:
        if not self._on_cpu:
            return 2 * devices  # one is built and sent while the other is computed
        # Cores that each take a batch wait for one another less than cores that share one.
        cores = os.cpu_count() or 1
        return cores if self._small else min(cores, _LARGE_BATCHES)


def _local(value: Any) -> Any:
    """A weight on one device, where a distribution had it on several."""
    if not isinstance(value, jax.Array) or len(value.sharding.device_set) == 1:
        return value
    return value.addressable_data(0) if value.is_fully_replicated else np.asarray(value)


@contextmanager
def _on_one_device() -> Iterator[None]:
    distribution = keras.distribution.distribution()
    keras.distribution.set_distribution(None)  # for this thread only
    try:
        yield
    finally:
        keras.distribution.set_distribution(distribution)


def _exact_products() -> Any:
    """Left alone, a GPU rounds float32 factors to the 10 bits of TF32, and outputs move by 10⁻³."""
    chosen = jax.config.jax_default_matmul_precision
    return jax.default_matmul_precision(chosen or (None if on_jax_cpu() else "highest"))
