"""The callbacks that `fit` adds: checkpoints, early stopping and checks of what they watch."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras.callbacks import Callback, EarlyStopping, ModelCheckpoint

from hepnets.archs.options import CallbackOptions
from hepnets.errors import InputError, unknown_name
from hepnets.training.divergence import Logs, has_finite_weights, require_finite_training

_ACCURACY_NAMES = (("acc", "accuracy"), ("val_acc", "val_accuracy"))


@dataclass
class SavedState:
    """What a model last wrote to a file, or read from one."""

    paths: set[Path]  # the file, and the template that named it
    weights: list[np.ndarray]
    logs: Logs

    def is_at(self, filepath: str) -> bool:
        return Path(filepath).resolve() in self.paths and any(map(Path.exists, self.paths))


class Checkpoint(ModelCheckpoint):
    """Keras's checkpoint for any file name, saving only weights that are judged and finite."""

    def __init__(
        self, filepath: Any, on_save: Callable[[SavedState], None], **options: Any
    ) -> None:
        # Keras insists on a suffix here, though the model itself does the saving.
        super().__init__("any.weights.h5", **options)
        self.filepath, self._on_save = str(filepath), on_save

    def on_train_begin(self, logs: Logs | None = None) -> None:
        if Path(self.filepath).is_dir():
            raise InputError(f"filepath {self.filepath} is a folder; a model is saved as one file")

    def _should_save_model(self, epoch: int, batch: Any, logs: Logs, filepath: str) -> bool:
        unjudged = self.save_best_only and self.monitor not in logs  # see `validation_freq`
        if unjudged or not has_finite_weights(self.model):
            return False
        if self.monitor_op is None:
            self._set_monitor_op()
        if not super()._should_save_model(epoch, batch, logs, filepath):
            return False
        paths = {Path(filepath).resolve(), Path(self.filepath).resolve()}
        self._on_save(SavedState(paths, self.model.get_weights(), dict(logs)))
        return True

    def must_beat(
        self, saved: SavedState, evaluate: Callable[[], Logs], model: keras.Model
    ) -> None:
        """Start from the score that an earlier checkpoint gets on this fit's own data."""
        current = model.get_weights()
        model.set_weights(saved.weights)
        try:
            scores = evaluate()
        finally:
            model.set_weights(current)
        _add_accuracy_names(scores)
        # A quantity that the user's own callback logs cannot be recomputed here.
        self.best = scores.get(self.monitor.removeprefix("val_"), saved.logs.get(self.monitor))


class _StopOnNonFiniteLoss(keras.callbacks.Callback):
    """Cuts the epoch short, and raises before any later callback can save the ruined weights."""

    async_safe = True

    def on_train_batch_end(self, batch: int, logs: Logs) -> None:
        if not math.isfinite(logs.get("loss", 0.0)):
            self.model.stop_training = True

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        require_finite_training(self.model, logs, epoch)


class _AccuracyNames(Callback):
    """EnergyFlow logs `acc` and Keras `accuracy`; scripts use both."""

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        _add_accuracy_names(logs)


class _RequireMonitors(Callback):
    """Keras only warns of a quantity that is not logged, and then never stops or saves."""

    def __init__(self, monitors: Sequence[str], validating: bool) -> None:
        super().__init__()
        self._monitors, self._validating = monitors, validating
        for name in monitors:
            if name.startswith("val_") and not validating:
                raise InputError(f"cannot monitor {name!r} without validation data")

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        if self._validating and "val_loss" not in logs:
            return
        for name in self._monitors:
            if name not in logs:
                raise unknown_name("quantity to monitor", name, logs)


def make_checkpoint(
    options: CallbackOptions, validating: bool, on_save: Callable[[SavedState], None]
) -> Checkpoint | None:
    settings = {
        "filepath": options.filepath,
        "monitor": _default_monitor(validating),
        "save_weights_only": options.save_weights_only,
        **options.modelcheck_opts,
    }
    if settings["filepath"] is None or not options.save_while_training:
        return None
    if settings.get("save_freq", "epoch") != "epoch":  # nothing is validated within an epoch
        settings["monitor"] = options.modelcheck_opts.get("monitor", "loss")
        if settings["save_best_only"] and settings["monitor"].startswith("val_"):
            raise InputError(f"cannot monitor {settings['monitor']!r} with a save_freq in batches")
    return Checkpoint(on_save=on_save, **settings)


def all_callbacks(
    options: CallbackOptions,
    given: Sequence[Callback],
    checkpoint: Checkpoint | None,
    validating: bool,
    verbose: Any,
) -> list[Callback]:
    """The user's callbacks and ours, in an order in which each sees what it needs."""
    ours: list[Callback] = [checkpoint] if checkpoint else []
    stopping = {"patience": options.patience, **options.earlystop_opts}
    if stopping["patience"] is not None:
        ours.append(EarlyStopping(**{"monitor": _default_monitor(validating), **stopping}))
    watchers = [
        callback
        for callback in (*given, *ours)
        if hasattr(callback, "monitor") and getattr(callback, "save_best_only", True)
    ]
    for watcher in watchers:
        # Keras infers the direction from the metric of that name, which an alias lacks.
        if getattr(watcher, "mode", None) == "auto" and any(
            watcher.monitor in n for n in _ACCURACY_NAMES
        ):
            watcher.mode = "max"
    has_bar = any(isinstance(callback, keras.callbacks.ProgbarLogger) for callback in given)
    return [
        *([keras.callbacks.ProgbarLogger()] if verbose and not has_bar else []),
        _StopOnNonFiniteLoss(),
        _AccuracyNames(),
        *given,
        _RequireMonitors([watcher.monitor for watcher in watchers], validating),
        *ours,
    ]


def _default_monitor(validating: bool) -> str:
    return "val_loss" if validating else "loss"


def _add_accuracy_names(logs: Logs) -> None:
    for names in _ACCURACY_NAMES:
        for known, other in (names, names[::-1]):
            if known in logs:
                logs.setdefault(other, logs[known])
