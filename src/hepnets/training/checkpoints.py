"""All that a training needs to go on from where it stopped, in one file."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from weakref import WeakKeyDictionary

import keras
import numpy as np

from hepnets.core.files import Json, PathLike, atomic_path, reading
from hepnets.errors import InputError
from hepnets.training import cluster
from hepnets.training.protocols import History
from hepnets.training.terms import differences, learnt_so_far

_SECONDS_BETWEEN = 5.0
_MOST_TIME_SPENT = 0.01  # on a slow disk, checkpoints get rarer
_starts: WeakKeyDictionary = WeakKeyDictionary()  # see `_start`; each `fit` makes a new model


@dataclass
class Progress:
    """How far a training has come."""

    epoch: int = 0
    call: int = 0  # the compiled calls made in this epoch
    seconds: float = 0.0
    finished: bool = False
    history: History = field(default_factory=dict)
    rate_factor: float = 1.0  # by which the recipe's schedule has scaled the learning rate
    best_weights: list[np.ndarray] = field(default_factory=list)


class Checkpoint:
    """The state of `model` and of its optimizer.

    `terms` are what a resumed training must keep, in groups. The first to differ is named.
    """

    def __init__(self, folder: PathLike | None, model: keras.Model, terms: list[Json]) -> None:
        self._path = Path(folder) / f"{model.name}.npz" if folder else None
        self._variables = [*model.variables, *model.optimizer.variables, *model.metrics_variables]
        last = {
            "kinds of variables": [list(variable.shape) for variable in self._variables],
            "starting weights": self._path and _start(model, self._path),
        }
        self._terms = json.loads(json.dumps([*terms, last], default=lambda value: value.tolist()))
        self._due = 0.0

    def restore(self) -> Progress:
        """Set the variables to the saved ones, if there are any."""
        if not (self._path and self._path.exists()):
            return Progress()
        with _opened(self._path) as (notes, saved):
            self._require_same(notes["terms"])
            arrays = [saved[f"arr_{index}"] for index in range(len(saved.files) - 1)]
        for variable, value in zip(self._variables, arrays, strict=False):
            variable.assign(value)
        return Progress(**notes["progress"], best_weights=arrays[len(self._variables) :])

    def _require_same(self, saved: list[Json]) -> None:
        remedy = "delete it to train anew, or choose another folder"
        if list(map(list, saved)) != list(map(list, self._terms)):
            raise InputError(f"{self._path} is from another version of hepnets; {remedy}")
        for groups in zip(saved, self._terms, strict=True):
            if changed := " and other ".join(differences(*groups)):
                raise InputError(f"{self._path} is of a training with other {changed}; {remedy}")

    @property
    def is_due(self) -> bool:
        return self._path is not None and time.monotonic() >= self._due and cluster.is_leader()

    def save(self, progress: Progress) -> None:
        if self._path is None or not cluster.is_leader():
            return
        started = time.monotonic()
        counters = asdict(progress)
        arrays = [variable.numpy() for variable in self._variables] + counters.pop("best_weights")
        notes = json.dumps({"terms": self._terms, "progress": counters})
        with atomic_path(self._path) as scratch:
            np.savez(scratch, *arrays, notes=notes)
        now = time.monotonic()
        self._due = now + max(_SECONDS_BETWEEN, (now - started) / _MOST_TIME_SPENT)


def _start(model: keras.Model, path: Path) -> list[list[float]]:
    """What the model had learnt when it first took up this checkpoint.

    After Ctrl-C, the same layers come again with the weights that their `fit` had reached.
    """
    starts = _starts.setdefault(next(layer for layer in model.layers if layer.weights), {})
    if not (path.resolve() in starts and path.exists()):
        starts[path.resolve()] = learnt_so_far(model)
    return starts[path.resolve()]


def seconds_trained(folder: Path) -> float:
    """The time that the trainings checkpointed in `folder` have taken so far."""
    total = 0.0
    for path in folder.rglob("*.npz"):
        with _opened(path) as (notes, _):
            total += notes["progress"]["seconds"]
    return total


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Json, np.lib.npyio.NpzFile]]:
    with reading(path, "a checkpoint"), np.load(path) as saved:
        yield json.loads(saved["notes"].item()), saved
