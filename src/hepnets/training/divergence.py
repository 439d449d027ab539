"""Ending a fit whose loss or weights are no longer finite."""

import math
from typing import Any

import keras
import numpy as np

from hepnets.errors import InputError

Logs = dict[str, Any]


class TrainingDiverged(InputError, FloatingPointError):
    """The loss became NaN or infinite."""


def require_finite_training(model: keras.Model, logs: Logs, epoch: int) -> None:
    ruined = [name for name in ("loss", "val_loss") if not math.isfinite(logs.get(name, 0.0))]
    if ruined or not has_finite_weights(model):
        what = f"{ruined[0]} became {logs[ruined[0]]}" if ruined else "weights became non-finite"
        raise TrainingDiverged(
            f"{what} in epoch {epoch + 1}; lower the learning rate or scale the inputs"
        )


def has_finite_weights(model: keras.Model) -> bool:
    return all(np.isfinite(weight.numpy()).all() for weight in model.trainable_weights)
