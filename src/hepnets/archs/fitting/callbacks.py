"""The callbacks that `fit` adds: saving, early stopping and checks of what they watch."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import keras
from keras.callbacks import Callback, EarlyStopping, LambdaCallback, ModelCheckpoint

from hepnets.archs.fitting.autosave import Autosave, SavedState, check_filepath
from hepnets.archs.options import CallbackOptions
from hepnets.errors import InputError, check_choice
from hepnets.training.divergence import Logs, require_finite_training

_ACCURACY_NAMES = (("acc", "accuracy"), ("val_acc", "val_accuracy"))


class _StopOnNonFiniteLoss(Callback):
    """Cuts the epoch short, and raises before any later callback can save the ruined weights."""

    async_safe = True

    def on_train_batch_end(self, batch: int, logs: Logs) -> None:
        if not math.isfinite(logs.get("loss", 0.0)):
            self.model.stop_training = True

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        require_finite_training(self.model, logs, epoch)


class _RequireMonitors(Callback):
    """Keras only warns of a quantity that is not logged, and then never stops or saves."""

    def __init__(
        self, monitors: Sequence[str], validating: bool, autosave: Autosave | None
    ) -> None:
        super().__init__()
        self._monitors, self._validating, self._checkpoint = monitors, validating, autosave
        for name in monitors:
            if name.startswith("val_") and not validating:
                raise InputError(f"cannot monitor {name!r} without validation data")

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        if self._validating and "val_loss" not in logs:
            return
        for name in self._monitors:
            check_choice("quantity to monitor", name, logs)
        if self._checkpoint:
            self._checkpoint.require_logged(logs)


def make_autosave(
    options: CallbackOptions, validating: bool, on_save: Callable[[SavedState], None]
) -> Autosave | None:
    """None where there is no `filepath`, which in EnergyFlow's scripts may be ''."""
    settings = {
        "filepath": options.filepath,
        "monitor": _default_monitor(validating),
        "save_weights_only": options.save_weights_only,
        **(options.modelcheck_opts if options.save_while_training else {}),
    }
    if not settings["filepath"]:
        return None
    in_batches = settings.get("save_freq", "epoch") != "epoch"  # when nothing is validated
    if in_batches:
        settings["monitor"] = options.modelcheck_opts.get("monitor", "loss")
        if settings.get("save_best_only") and settings["monitor"].startswith("val_"):
            raise InputError(f"cannot monitor {settings['monitor']!r} with a save_freq in batches")
    autosave = Autosave(on_save=on_save, **settings)
    for name in autosave.quantities:
        if name.startswith("val_") and (in_batches or not validating):
            raise InputError(f"filepath names {name!r}, but is written without validating")
    return autosave


def check_filepaths(
    autosave: Autosave | None, given: Sequence[Callback], evaluate: Callable[[], Logs]
) -> None:
    """Refuse now what would fail after an epoch. The user's callbacks may log any quantity."""
    for callback in given:
        if isinstance(callback, ModelCheckpoint):
            check_filepath(callback.filepath)
    if autosave and not given and set(autosave.quantities) - {"loss", "val_loss"}:
        logs = with_accuracy_names(evaluate())
        autosave.require_logged(logs | {f"val_{name}": logs[name] for name in logs})


def all_callbacks(
    options: CallbackOptions,
    given: Sequence[Callback],
    autosave: Autosave | None,
    validating: bool,
    verbose: Any,
) -> list[Callback]:
    """The user's callbacks and ours, in an order in which each sees what it needs."""
    ours: list[Callback] = [autosave] if autosave and options.save_while_training else []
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
        is_accuracy = any(watcher.monitor in names for names in _ACCURACY_NAMES)
        if is_accuracy and getattr(watcher, "mode", None) == "auto":
            watcher.mode = "max"
    has_bar = any(isinstance(callback, keras.callbacks.ProgbarLogger) for callback in given)
    return [
        *([keras.callbacks.ProgbarLogger()] if verbose and not has_bar else []),
        _StopOnNonFiniteLoss(),
        LambdaCallback(on_epoch_end=lambda epoch, logs: with_accuracy_names(logs)),
        *given,
        _RequireMonitors([watcher.monitor for watcher in watchers], validating, autosave),
        *ours,
    ]


def _default_monitor(validating: bool) -> str:
    return "val_loss" if validating else "loss"


def with_accuracy_names(logs: Logs) -> Logs:
    """EnergyFlow logs `acc` and Keras `accuracy`. Both are added to `logs`, in place."""
    for names in _ACCURACY_NAMES:
        for known, other in (names, names[::-1]):
            if known in logs:
                logs.setdefault(other, logs[known])
    return logs
