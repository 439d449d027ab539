"""Saving to `filepath` in `fit`, so that the file there always comes from this model."""

import hashlib
import math
import string
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import keras
import numpy as np
from keras.callbacks import EarlyStopping, ModelCheckpoint

from hepnets.archs.saving.model_files import check_writable
from hepnets.core.files import PathLike
from hepnets.errors import InputError, check_choice
from hepnets.training.divergence import Logs, has_finite_weights

_COUNTERS = ("epoch", "batch")


@dataclass
class SavedState:
    """What a model last wrote to a file, or read from one."""

    paths: set[Path]  # the file, and the template that named it
    weights: list[np.ndarray]
    digest: bytes = b""

    @classmethod
    def of(cls, model: keras.Model, file: PathLike, *templates: str) -> Self:
        paths = {Path(path).resolve() for path in (file, *templates)}
        return cls(paths, model.get_weights(), _digest(Path(file)))

    def is_at(self, filepath: str) -> bool:
        """False once the file is gone, or another training has written over it."""
        is_named = Path(filepath).resolve() in self.paths
        return is_named and bool(self.digest) and self.digest in map(_digest, self.paths)


class Autosave(ModelCheckpoint):
    """Takes the options of Keras's callback, but any file name, and never saves ruined weights."""

    def __init__(
        self, filepath: Any, on_save: Callable[[SavedState], None], **options: Any
    ) -> None:
        # Keras insists on a suffix here, though the model itself does the saving.
        super().__init__("any.weights.h5", **options)
        self.filepath, self._on_save, self._has_saved = str(filepath), on_save, False
        self._epoch = self._batches = 0
        check_filepath(self.filepath)
        self.quantities = _quantities_in(self.filepath)

    def require_logged(self, logs: Logs) -> None:
        for name in self.quantities:
            check_choice("quantity in filepath", name, logs)

    def must_beat(
        self, saved: SavedState, evaluate: Callable[[], Logs], model: keras.Model
    ) -> None:
        """Start from the score that an earlier checkpoint gets on this fit's own data.

        A quantity that the user's own callback logs cannot be recomputed, and its old value is
        from other data, so then there is nothing to beat.
        """
        current = model.get_weights()
        model.set_weights(saved.weights)
        try:
            self.best = evaluate().get(self.monitor.removeprefix("val_"))
        finally:
            model.set_weights(current)

    def finish(self, history: keras.callbacks.History) -> None:
        """Save now if no epoch was saved or beaten, lest an older file pass for this fit's."""
        if history.epoch and not self._has_saved and self.best is None:
            last = {name: values[-1] for name, values in history.history.items()}
            self.require_logged(last)
            self._write(history.model, self._filled(history.epoch[-1], None, last))

    def on_epoch_begin(self, epoch: int, logs: Logs | None = None) -> None:
        self._epoch, self._latest_batch = epoch, -1

    def on_train_batch_end(self, batch: int, logs: Logs) -> None:
        self._batches += batch - self._latest_batch  # see `steps_per_execution`
        self._latest_batch = batch
        if self.save_freq != "epoch" and self._batches >= self.save_freq:
            self._batches = 0
            self._offer(batch, logs)

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        if self.save_freq == "epoch":
            self._offer(None, logs)

    def _offer(self, batch: int | None, logs: Logs) -> None:
        needed = [*self.quantities, self.monitor] if self.save_best_only else self.quantities
        if not set(needed) <= set(logs) or not has_finite_weights(self.model):
            return  # see `validation_freq`
        path = self._filled(self._epoch, batch, logs)
        news = f"saving model to {path}"
        if self.save_best_only and np.ndim(logs[self.monitor]):
            warnings.warn(f"{self.monitor} is not one number, so none is the best", stacklevel=2)
        elif self.save_best_only:
            # This callback knows which way a metric improves, and with such patience does no more.
            judge = EarlyStopping(self.monitor, mode=self.mode, patience=math.inf)
            judge.set_model(self.model)
            judge.best = self.best
            judge.on_epoch_end(self._epoch, logs)
            best = "None" if self.best is None else f"{self.best:.5f}"
            if judge.best is self.best:
                self._report(f"{self.monitor} did not improve from {best}")
                return
            self.best = judge.best
            news = f"{self.monitor} improved from {best} to {self.best:.5f}, {news}"
        self._report(news)
        self._write(self.model, path)

    def _report(self, news: str) -> None:
        if self.verbose:
            print(f"\nEpoch {self._epoch + 1}: {news}")

    def _filled(self, epoch: int, batch: int | None, logs: Logs) -> str:
        return self.filepath.format_map({**logs, "epoch": epoch + 1, "batch": (batch or 0) + 1})

    def _write(self, model: keras.Model, path: str) -> None:
        (model.save_weights if self.save_weights_only else model.save)(path)
        self._has_saved = True
        self._on_save(SavedState.of(model, path, self.filepath))


def _quantities_in(filepath: str) -> list[str]:
    """The names in braces, other than the counters."""
    names = [name for _, name, _, _ in string.Formatter().parse(filepath) if name is not None]
    return [name for name in names if name not in _COUNTERS]


def check_filepath(filepath: str) -> None:
    """Refuse, before any training, what could not be filled in or written."""
    try:
        values = dict.fromkeys(_quantities_in(filepath), 0.5) | dict.fromkeys(_COUNTERS, 1)
        example = filepath.format(**values)
    except (LookupError, ValueError) as error:
        raise InputError(
            f"filepath {filepath} cannot be filled in ({error}); braces hold a name, as in "
            "{epoch:02d}, and {{ or }} is a plain brace"
        ) from None
    check_writable(example)


def _digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest() if path.is_file() else b""
