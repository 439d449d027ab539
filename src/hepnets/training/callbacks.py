"""Ending a fit whose loss or weights are no longer finite."""

import math
from typing import Any

import keras
import numpy as np

from hepnets.errors import InputError

Logs = dict[str, Any]


class TrainingDiverged(InputError, FloatingPointError):
    """The loss became NaN or infinite."""


class StopOnNonFiniteLoss(keras.callbacks.Callback):
    """Cuts the epoch short, and raises before any later callback can save the ruined weights."""

    async_safe = True

    def on_train_batch_end(self, batch: int, logs: Logs) -> None:
        if not math.isfinite(logs.get("loss", 0.0)):
            self.model.stop_training = True

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        require_finite_training(self.model, logs, epoch)


def require_finite_training(model: keras.Model, logs: Logs, epoch: int) -> None:
    ruined = [name for name in ("loss", "val_loss") if not math.isfinite(logs.get(name, 0.0))]
    if ruined or not has_finite_weights(model):
        what = f"{ruined[0]} became {logs[ruined[0]]}" if ruined else "weights became non-finite"
        raise TrainingDiverged(
            f"{what} in epoch {epoch + 1}; lower the learning rate or scale the inputs"
        )


def has_finite_weights(model: keras.Model) -> bool:
    return all(np.isfinite(weight.numpy()).all() for weight in model.trainable_weights)
