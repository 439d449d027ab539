"""A training step in which each core takes the gradient of its own part of the batch.

Cores that share each small product pass its numbers back and forth, which is slow unless they
share a cache too. Here they meet once a step, to add up their gradients.
"""

import math
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import jax.numpy as jnp
import keras
import numpy as np

from hepnets.layers.compiler_options import one_core_options
from hepnets.layers.device import tracing_for_one_core, usable_cores

Step = Callable[[Any, Any], tuple[Any, Any]]

_FEWEST_ROWS = 32  # for a core


class StepByCore:
    """Stands in for a model's compiled `train_step`, which `whole` is, and gives the same result.

    The model must treat each row on its own, and its loss must be a mean over rows.
    `loss_weights` gives the rows' weights in that mean, from the sample weights of a batch.
    """

    def __init__(
        self, model: keras.Model, whole: Step, loss_weights: Callable[[Any], Any] = lambda w: w
    ) -> None:
        self._model, self._whole, self._loss_weights = model, whole, loss_weights
        self._gradients = jax.jit(self._part_gradients, compiler_options=one_core_options(model))
        self._update = jax.jit(self._updated, donate_argnums=0)
        # JAX runs the programs of one thread in turn, so each further core needs a thread.
        self._threads = [ThreadPoolExecutor(1) for _ in range(usable_cores() - 1)]
        self._tracing = threading.Lock()

    def __call__(self, state: Any, batch: Any) -> tuple[Any, Any]:
        x, y, weights = keras.utils.unpack_x_y_sample_weight(batch)
        cores = min(1 + len(self._threads), len(y) // _FEWEST_ROWS)
        if cores < 2:
            return self._whole(state, batch)
        first, *others = _parts(x, y, self._loss_weights(weights), cores)
        results = [self._gradients(state, *first)]  # before the others, as it may compile
        begun = [
            thread.submit(self._gradients, state, *part)
            for thread, part in zip(self._threads, others, strict=False)
        ]
        return self._update(state, results + [future.result() for future in begun], y, weights)

    def _part_gradients(self, state: Any, part: Any, x: Any, y: Any, weights: Any) -> tuple:
        model, (trainable, fixed, optimizer, metrics) = self._model, state
        # Each part needs dropout masks of its own.
        fixed = [
            value.at[0].add(part) if variable.name == "seed_generator_state" else value
            for variable, value in zip(model.non_trainable_variables, fixed, strict=True)
        ]
        with self._tracing, tracing_for_one_core(True):
            gradients, (loss, y_pred, fixed, _) = jax.grad(
                model.compute_loss_and_updates, has_aux=True
            )(trainable, fixed, metrics, x, y, weights, True, optimizer)
        return (gradients, loss), y_pred, fixed

    def _updated(self, state: Any, results: list[tuple], y: Any, weights: Any) -> tuple[Any, Any]:
        model, (trainable, _, optimizer, metrics) = self._model, state
        shares, outputs, fixed = zip(*results, strict=True)
        gradients, loss = jax.tree.map(lambda *parts: sum(parts) / len(parts), *shares)
        trainable, optimizer = model.optimizer.stateless_apply(optimizer, gradients, trainable)
        y_pred = jnp.concatenate(outputs)[: len(y)]
        # Keras asks for the inputs only to count their rows.
        logs, metrics = model._update_metrics_variables(metrics, loss, y, y, y_pred, weights)
        return logs, (trainable, fixed[0], optimizer, metrics)


def _parts(x: Any, y: Any, weights: Any, count: int) -> list[tuple]:
    """Equal parts, each with its number. Copies of the last row, of no weight, make them even."""
    size = math.ceil(len(y) / count)
    rows = size * count
    scaled = np.zeros(rows, keras.config.floatx())
    scaled[: len(y)] = (1 if weights is None else np.ravel(weights)) * rows / len(y)

    def part(index: int) -> tuple:
        own = slice(index * size, (index + 1) * size)
        chosen = own if own.stop <= len(y) else np.arange(own.start, own.stop).clip(max=len(y) - 1)
        data = jax.tree.map(lambda values: np.asarray(values)[chosen], (x, y))
        return np.uint32(index), *data, scaled[own]

    return list(map(part, range(count)))
