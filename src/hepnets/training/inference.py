"""Prediction without the per-call set-up of `keras.Model.predict`."""

import operator
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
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
        self._compiled = jax.jit(self._forward)

    def _forward(self, values: list[Any], x: Any) -> Any:
        def apply(batch: Any) -> Any:
            with keras.StatelessScope(list(zip(self._variables, values, strict=True))):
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
            return self._compiled([variable.value for variable in self._variables], x)
        # The public `value` would take as long as the network itself.
        values = [variable._value for variable in self._variables]
        if self._embedded is None or not all(map(operator.is_, values, self._embedded)):
            self._compiled = jax.jit(partial(self._forward, [v.value for v in self._variables]))
            self._embedded = values
        return self._compiled(x)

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

        outputs = [self(batch_from(0))]  # alone, as it may compile
        starts = range(size, count, size)
        if self._on_cpu and starts:
            # Cores that each take a batch wait for one another less than cores that share one.
            cores = os.cpu_count() or 1
            with ThreadPoolExecutor(cores if self._small else min(cores, _LARGE_BATCHES)) as pool:
                outputs += pool.map(lambda start: _fetched(self(batch_from(start))), starts)
        else:
            for batch in map(batch_from, starts):
                # The next batch was built meanwhile, but no more pile up in memory.
                outputs[-1] = _fetched(outputs[-1])
                outputs.append(self(batch))
        return jax.tree.map(lambda *parts: np.concatenate(parts)[:count], *outputs)


def _fetched(outputs: Any) -> Any:
    return jax.tree.map(np.asarray, outputs)
