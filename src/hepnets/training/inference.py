"""Prediction without the per-call set-up of `keras.Model.predict`."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import keras
import numpy as np

from hepnets.origins import Rows

# Short inputs are filled up to one of a few sizes, because each new size compiles anew.
_SIZE_STEP = 8


class CompiledModel:
    """A model's forward pass, compiled once per input shape. It always uses current weights.

    `embed_weights` compiles them in as constants, which more than halves the time that a small
    network takes for one row, but compiles anew after every change to them.
    """

    def __init__(self, model: keras.Model, embed_weights: bool = False) -> None:
        self._model = model
        self._variables = model.variables
        self._embed_weights = embed_weights
        self._embedded: list[Any] | None = None
        self._compiled = jax.jit(self._forward)

    def _forward(self, values: list[Any], x: Any) -> Any:
        with keras.StatelessScope(state_mapping=list(zip(self._variables, values, strict=True))):
            return self._model(x, training=False)

    def __call__(self, x: Any) -> Any:
        """The output for one batch. JAX returns before it has finished computing."""
        if keras.backend.backend() != "jax":
            return self._model.predict_on_batch(x)
        if not self._embed_weights:
            return self._compiled([variable.value for variable in self._variables], x)
        # The public `value` would take as long as the network itself.
        values = [variable._value for variable in self._variables]
        if self._embedded is None or not all(map(operator.is_, values, self._embedded)):
            self._embedded = values
            self._compiled = jax.jit(partial(self._forward, [v.value for v in self._variables]))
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
        outputs: list[Any] = []
        for start in range(0, count, size):
            stop = start + size
            rows = (
                slice(start, stop) if stop <= count else np.arange(start, stop).clip(max=count - 1)
            )
            batch = inputs(rows)
            if outputs:  # the next batch is built meanwhile, but no more pile up in memory
                outputs[-1] = jax.tree.map(np.asarray, outputs[-1])
            outputs.append(self(batch))
        return jax.tree.map(lambda *parts: np.concatenate(parts)[:count], *outputs)
