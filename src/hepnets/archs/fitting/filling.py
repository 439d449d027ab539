"""Batches that are filled up to one size, with the loss and metrics of their real rows alone.

A short last batch would compile the whole step again, and devices cannot share an odd one.
"""

import math
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops

from hepnets.archs.fitting import losses
from hepnets.layers import Tensor
from hepnets.runtime.pooling.shards import local_shards

_BY_ROW = ("crossentropy", "mean_", "huber", "log_cosh")  # in the names of losses


class FilledRows(NamedTuple):
    """What a filled batch has in place of sample weights. Both are 0 for the filler."""

    is_real: Tensor
    weights: Tensor

    @classmethod
    def of(cls, weights: np.ndarray | None, count: int, size: int) -> "FilledRows":
        is_real, filled = np.zeros((2, size), np.float32)
        is_real[:count], filled[:count] = 1, 1 if weights is None else weights
        return cls(is_real, filled)

    def for_loss(self, loss: Any) -> Tensor:
        """Weights that make up for a mean over too many rows."""
        return self.weights / self.is_real.mean() if losses.is_mean(loss) else self.weights

    def update_metrics(self, model: keras.Model, loss: Tensor, y: Tensor, y_pred: Tensor) -> None:
        """For `compute_metrics`, by when Keras has counted `loss` once for every row."""
        model._loss_tracker.update_state(loss, ops.sum(self.is_real - 1))
        if (compiled := model._compile_metrics) is None:
            return
        if not compiled.built:
            compiled.build(y, y_pred)
        groups = (*compiled._flat_metrics, *compiled._flat_weighted_metrics)
        for group, weights in zip(groups, self, strict=True):
            if group is not None:
                group.update_state(y, y_pred, weights)


def filled_size(model: Any, rows: int, batch_size: int) -> int | None:
    """The size to which every batch of these rows is filled, or None to leave them alone."""
    if keras.backend.backend() != "jax":
        return None
    largest, shards = min(rows, batch_size), local_shards()
    size = math.ceil(largest / shards) * shards
    is_uneven = size > largest or rows % largest > 0
    return size if is_uneven and (shards > 1 or _ignores_filler(model)) else None


def _ignores_filler(model: Any) -> bool:
    settings = model._compile_config.config
    metrics = keras.tree.flatten([settings["metrics"] or [], settings["weighted_metrics"] or []])
    return treats_rows_alone(model) and all(isinstance(metric, str) for metric in metrics)


def treats_rows_alone(model: Any) -> bool:
    """Whether the layers and the loss are known to treat each row on its own."""
    return (
        any(part in (model.loss_name() or "") for part in _BY_ROW)
        and type(keras.tree.flatten(model.loss)[0]).__module__.startswith(("keras.", "builtins"))
        and all(map(_is_by_row, model._flatten_layers()))
    )


def _is_by_row(layer: keras.layers.Layer) -> bool:
    parts = (type(layer), getattr(layer, "activation", None) or type(layer))
    return (
        all(getattr(part, "__module__", "").startswith(("keras.", "hepnets.")) for part in parts)
        and not isinstance(layer, keras.layers.BatchNormalization | keras.layers.Lambda)
        and layer.activity_regularizer is None
    )
