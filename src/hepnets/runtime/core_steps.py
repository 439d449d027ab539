"""A training step in which each core takes the gradient of its own part of the batch.

Cores that share each small product pass its numbers back and forth, which is slow unless they
share a cache too. Here they meet once a step, to add up their gradients.
"""

import math
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import jax.numpy as jnp
import keras
import numpy as np
from jax.flatten_util import ravel_pytree

from hepnets.core.cores import usable_cores
from hepnets.runtime.filled_batches import FilledWeights, loss_tracker
from hepnets.runtime.keras_internals import Step, loss_gradients, trainer_is_known
from hepnets.runtime.programs import Program

_FEWEST_ROWS = 32  # for a core


class StepByCore:
    """Stands in for a model's compiled `train_step`, which `whole` is, and gives the same result.

    The model must treat each row on its own, and its loss must be a mean over rows.
    With `tile_rows`, a core takes its part in tiles of at most so many, which stay in its cache.
    """

    def __init__(self, model: keras.Model, whole: Step, tile_rows: int | None = None) -> None:
        self._model, self._whole, self._tile_rows = model, whole, tile_rows
        self._gradients = Program(self._part_gradients, one_core=True)
        self._update = jax.jit(self._updated, donate_argnums=0)
        # JAX runs the programs of one thread in turn, so each further core needs a thread.
        cores = usable_cores() if trainer_is_known(model) else 1
        self._threads = [ThreadPoolExecutor(1) for _ in range(cores - 1)]

    def __call__(self, state: Any, batch: Any) -> tuple[Any, Any]:
        x, y, weights = keras.utils.unpack_x_y_sample_weight(batch)
        cores = min(1 + len(self._threads), _rows(y) // _FEWEST_ROWS)
        if cores < 2:
            return self._whole(state, batch)
        tiles = math.ceil(_rows(y) / cores / self._tile_rows) if self._tile_rows else 1
        in_mean = weights.for_mean() if isinstance(weights, FilledWeights) else weights
        first, *others = _parts(x, y, in_mean, cores, tiles)
        begun = [
            thread.submit(self._gradients, state, *part)
            for thread, part in zip(self._threads, others, strict=False)
        ]
        results = [self._gradients(state, *first), *(future.result() for future in begun)]
        return self._update(state, results, y, weights)

    def _part_gradients(self, state: Any, part: Any, tiles: tuple) -> tuple:
        """The gradients and the loss as one vector, the outputs, and the non-trainable values."""
        model, (trainable, fixed, optimizer, metrics) = self._model, state
        # Each part needs dropout masks of its own.
        fixed = [
            value.at[0].add(part) if variable.name == "seed_generator_state" else value
            for variable, value in zip(model.non_trainable_variables, fixed, strict=True)
        ]

        def add_tile(carried: tuple, tile: tuple) -> tuple[tuple, Any]:
            totals, fixed = carried
            gradients, loss, y_pred, fixed = loss_gradients(
                model, (trainable, fixed, optimizer, metrics), tile
            )
            return (jax.tree.map(jnp.add, totals, (gradients, loss)), fixed), y_pred

        zeros = jax.tree.map(jnp.zeros_like, (trainable, 0.0))
        (totals, fixed), outputs = jax.lax.scan(add_tile, (zeros, fixed), tiles)
        return ravel_pytree(totals)[0] / _rows(tiles), outputs, fixed

    def _updated(self, state: Any, results: list[tuple], y: Any, weights: Any) -> tuple[Any, Any]:
        model, (trainable, _, optimizer, metrics) = self._model, state
        vectors, outputs, fixed = zip(*results, strict=True)
        mean: Any = sum(vectors) / len(vectors)
        gradients, loss = ravel_pytree((trainable, mean[-1]))[1](mean)
        trainable, optimizer = model.optimizer.stateless_apply(optimizer, gradients, trainable)
        y_pred = jax.tree.map(
            lambda *parts: jax.lax.collapse(jnp.concatenate(parts), 0, 2)[: _rows(y)], *outputs
        )
        if len(model.outputs) > 1:  # each one's loss is tracked as it is computed
            _, (_, _, metrics) = model.stateless_compute_loss(
                trainable, fixed[0], metrics, y=y, y_pred=y_pred, sample_weight=weights
            )
        rows = weights.is_real.sum() if isinstance(weights, FilledWeights) else _rows(y)
        with keras.StatelessScope(list(zip(model.metrics_variables, metrics, strict=True))):
            loss_tracker(model).update_state(loss, rows)
            logs = model.compute_metrics(None, y, y_pred, weights)
            metrics = [variable.value for variable in model.metrics_variables]
        return logs, (trainable, fixed[0], optimizer, metrics)


def _rows(arrays: Any) -> int:
    return len(jax.tree.leaves(arrays)[0])


def _parts(x: Any, y: Any, weights: Any, count: int, tiles: int) -> list[tuple]:
    """Numbered parts of equal tiles. Copies of the last row, of no weight, make them even."""
    rows = _rows(y)
    size = math.ceil(rows / (count * tiles)) * tiles
    scaled = np.zeros((count, tiles, size // tiles), keras.config.floatx())
    scaled.reshape(-1)[:rows] = (1 if weights is None else np.ravel(weights)) * scaled.size / rows

    def part(index: int) -> tuple:
        own = slice(index * size, (index + 1) * size)
        chosen = own if own.stop <= rows else np.arange(own.start, own.stop).clip(max=rows - 1)
        data = jax.tree.map(
            lambda a: np.asarray(a)[chosen].reshape(tiles, size // tiles, *a.shape[1:]), (x, y)
        )
        return np.uint32(index), (*data, scaled[index])

    return list(map(part, range(count)))
