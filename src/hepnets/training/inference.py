"""Prediction without the per-call set-up of `keras.Model.predict`."""

from collections.abc import Callable
from typing import Any

import jax
import keras
import numpy as np

from hepnets.origins import Rows

# Short inputs are filled up to one of a few sizes, because each new size compiles anew.
_SIZE_STEP = 8


class CompiledModel:
    """A model's forward pass, compiled once per input shape. It always uses current weights."""

    def __init__(self, model: keras.Model) -> None:
        self._model = model
        self._trainable = model.trainable_variables
        self._fixed = model.non_trainable_variables
        self._forward = jax.jit(
            lambda trainable, fixed, x: model.stateless_call(trainable, fixed, x, training=False)[0]
        )

    def __call__(self, x: Any) -> Any:
        """The output for one batch. JAX returns before it has finished computing."""
        if keras.backend.backend() != "jax":
            return self._model.predict_on_batch(x)
        return self._forward([v.value for v in self._trainable], [v.value for v in self._fixed], x)

    def predict(self, count: int, inputs: Callable[[Rows], Any], batch_size: int) -> Any:
        """NumPy outputs for `count` rows, where `inputs` maps rows to the model's input."""
        if count == 0:
            return jax.tree.map(
                lambda out: np.zeros((0, *out.shape[1:]), out.dtype), self._model.output
            )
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
