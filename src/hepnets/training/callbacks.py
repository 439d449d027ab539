"""Keras callbacks that keep a fit safe, bounded and visible."""

import math
import time
from typing import Any

import keras
import numpy as np
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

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
        ruined = [name for name in ("loss", "val_loss") if not math.isfinite(logs.get(name, 0.0))]
        if ruined or not has_finite_weights(self.model):
            what = (
                f"{ruined[0]} became {logs[ruined[0]]}" if ruined else "weights became non-finite"
            )
            raise TrainingDiverged(
                f"{what} in epoch {epoch + 1}; lower the learning rate or scale the inputs"
            )


def has_finite_weights(model: keras.Model) -> bool:
    return all(np.isfinite(weight.numpy()).all() for weight in model.trainable_weights)


class TimeLimit(keras.callbacks.Callback):
    """Ends the fit, within an epoch if need be, once `minutes` have passed."""

    def __init__(self, minutes: float) -> None:
        super().__init__()
        self._seconds = 60 * minutes

    def on_train_begin(self, logs: Logs | None = None) -> None:
        self._deadline = time.monotonic() + self._seconds

    def on_train_batch_end(self, batch: int, logs: Logs | None = None) -> None:
        if time.monotonic() > self._deadline:
            self.model.stop_training = True


class ProgressBar(keras.callbacks.Callback):
    """One bar for the whole fit, on standard error. Use as a context manager around it."""

    async_safe = True

    def __init__(self, label: str, visible: bool) -> None:
        super().__init__()
        self._bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TextColumn("{task.fields[status]}", markup=False),
            TimeElapsedColumn(),
            console=Console(stderr=True),
            refresh_per_second=2,
            disable=not visible,
        )
        self._task = self._bar.add_task(label, total=None, status="compiling")

    def __enter__(self) -> "ProgressBar":
        self._bar.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._bar.stop()

    def on_epoch_begin(self, epoch: int, logs: Logs | None = None) -> None:
        self._epoch = epoch

    def on_train_batch_end(self, batch: int, logs: Logs | None = None) -> None:
        done = self._epoch + (batch + 1) / self.params["steps"]
        self._bar.update(self._task, completed=done, total=self.params["epochs"])
        if self._epoch == 0:
            self._bar.update(self._task, status=f"epoch 1/{self.params['epochs']}")

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        status = f"epoch {epoch + 1}/{self.params['epochs']}, val_loss {logs['val_loss']:.4g}"
        self._bar.update(self._task, status=status)
