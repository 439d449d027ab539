"""Saving to `filepath` in `fit`, so that the file there always comes from this model."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import keras
import numpy as np
from keras.callbacks import ModelCheckpoint

from hepnets.archs.fitting.filepaths import check_filepath, quantities_in
from hepnets.core.errors import unknown_name
from hepnets.core.files import PathLike
from hepnets.training.divergence import Logs, has_finite_weights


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


class Checkpoint(ModelCheckpoint):
    """Keras's checkpoint for any file name, saving only weights that are judged and finite."""

    def __init__(
        self, filepath: Any, on_save: Callable[[SavedState], None], **options: Any
    ) -> None:
        # Keras insists on a suffix here, though the model itself does the saving.
        super().__init__("any.weights.h5", **options)
        self.filepath, self._on_save, self._has_saved = str(filepath), on_save, False
        check_filepath(self.filepath)
        self.quantities = quantities_in(self.filepath)

    def require_logged(self, logs: Logs) -> None:
        for name in self.quantities:
            if name not in logs:
                raise unknown_name("quantity in filepath", name, logs)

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

    def _save_model(self, epoch: int, batch: int | None, logs: Logs) -> None:
        needed = [*self.quantities, self.monitor] if self.save_best_only else self.quantities
        if not set(needed) <= set(logs) or not has_finite_weights(self.model):
            return  # see `validation_freq`
        if self.monitor_op is None:
            self._set_monitor_op()
        path = self._filled(epoch, batch, logs)
        if self._should_save_model(epoch, batch, logs, path):
            self._write(self.model, path)

    def _filled(self, epoch: int, batch: int | None, logs: Logs) -> str:
        return self.filepath.format_map({**logs, "epoch": epoch + 1, "batch": (batch or 0) + 1})

    def _write(self, model: keras.Model, path: str) -> None:
        (model.save_weights if self.save_weights_only else model.save)(path)
        self._has_saved = True
        self._on_save(SavedState.of(model, path, self.filepath))


def _digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest() if path.is_file() else b""
