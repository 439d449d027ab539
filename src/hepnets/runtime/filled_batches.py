"""Batches that are filled up to one size, with the loss and metrics of their real rows alone.

A short last batch would compile the whole step again, and devices cannot share an odd one. Keras's
own step and metrics run on every row, and what the filler added to them is then taken off.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
import keras
import numpy as np


class FilledWeights(NamedTuple):
    """What a filled batch has in place of sample weights. Both are 0 for the filler."""

    is_real: Any
    weights: Any

    @classmethod
    def of(cls, weights: np.ndarray | None, count: int, size: int) -> "FilledWeights":
        is_real, filled = np.zeros((2, size), np.float32)
        is_real[:count], filled[:count] = 1, 1 if weights is None else weights
        return cls(is_real, filled)

    def for_mean(self) -> Any:
        """Weights that make up for a mean over too many rows."""
        return self.weights / self.is_real.mean()

    def update_metrics(self, model: keras.Model, update: Callable, y: Any, y_pred: Any) -> None:
        """Call `update(y, y_pred, weights)` so that totals over rows leave out the filler."""
        # As copies of one row, all filler rows add the same.
        rows = jnp.where(self.is_real, jnp.arange(len(y)), 0)
        batch = y[rows], y_pred[rows], self.weights
        update(*batch)
        variables = model.metrics_variables
        totals = [variable.value for variable in variables]

        def with_last_row(values: list[Any]) -> list[Any]:
            with keras.StatelessScope(list(zip(variables, values, strict=True))):
                update(*(part[-1:] for part in batch))
                return [variable.value for variable in variables]

        once = with_last_row(list(map(jnp.zeros_like, totals)))
        filler = jnp.sum(1 - self.is_real)
        for variable, total, one, two in zip(
            variables, totals, once, with_last_row(once), strict=True
        ):
            is_sum = two == 2 * one  # unlike a maximum, say, which a copied row leaves as it is
            variable.assign(jnp.where(is_sum & (filler > 0), total - filler * one, total))


def loss_tracker(model: keras.Model) -> keras.metrics.Metric:
    """The metric that a compiled model logs as 'loss'."""
    return next(metric for metric in model.metrics if metric.name == "loss")


def step_on_real_rows(model: keras.Model, step: Callable, *arguments: Any) -> Any:
    """`train_step` or `test_step`, where a filled batch's loss counts only for its real rows."""
    weights = keras.utils.unpack_x_y_sample_weight(arguments[-1])[2]
    if not isinstance(weights, FilledWeights):
        return step(*arguments)
    (*_, before), _ = arguments
    _, (*rest, after) = step(*arguments)
    tracked, share = set(map(id, loss_tracker(model).variables)), weights.is_real.mean()
    after = [
        old + share * (new - old) if id(variable) in tracked else new
        for variable, old, new in zip(model.metrics_variables, before, after, strict=True)
    ]
    with keras.StatelessScope(list(zip(model.metrics_variables, after, strict=True))):
        return model.get_metrics_result(), (*rest, after)
