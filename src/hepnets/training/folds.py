"""K-fold training: every row is learnt from, and is still scored by a model that never saw it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from hepnets.core.files import Json, read_json, reading, write_json
from hepnets.data.rows import Columns, Data
from hepnets.errors import InputError
from hepnets.reporting.content import Section
from hepnets.training.interface import Interface
from hepnets.training.protocols import History, Predictor, Task, TrainingOptions
from hepnets.training.streams import Stored, Stream, blockwise, stored

FOLD = "fold"  # the predicted column
MAX_FOLDS = 20
_DESCRIPTION_FILE = "folds.json"


@dataclass(repr=False, eq=False)
class Folds(Predictor[Data]):
    """Member k never sees the rows whose key leaves the remainder k, and it alone scores them."""

    members: Sequence[Any]
    keys: Callable[[Data], np.ndarray]  # `Task.fold_keys`
    by_event: bool | None  # whether the training rows had event numbers; None if only some had

    kind = "folds"

    def __post_init__(self) -> None:
        self.inputs = self.members[0].inputs
        self.objective = getattr(self.members[0], "objective", None)

    @classmethod
    def build(cls, members: Sequence[Predictor], task: Task, train: Stored[Data]) -> Self:
        def counted(rows: Data) -> list[int]:
            keys = task.fold_keys(rows)
            sizes = np.bincount(keys % len(members), minlength=len(members))
            return [int((keys >= 0).sum()), *sizes.tolist()]

        numbered, *sizes = np.sum(train.survey(counted), axis=0).tolist()
        if not all(sizes):
            raise InputError(
                f"no training row is in fold {sizes.index(0)}, as no event number leaves that "
                f"remainder of {len(members)}; choose another number of folds"
            )
        return cls(members, task.fold_keys, {0: False, train.count: True}.get(numbered))

    @classmethod
    def load(cls, task: Task, folder: Path) -> Self:
        saved = read_json(folder / _DESCRIPTION_FILE)
        with reading(folder / _DESCRIPTION_FILE, "the description of folds"):
            members = [task.load(saved["kind"], _own(folder, k)) for k in range(saved["folds"])]
            return cls(members, task.fold_keys, saved["by_event"])

    def fold_of(self, rows: Data) -> np.ndarray:
        keys = self.keys(rows)
        if self.by_event is not None and (is_unlike := (keys >= 0) != self.by_event).any():
            remedy = (
                "has no event numbers, by which the folds are told; name them with --split-by"
                if self.by_event
                else "has event numbers, and the folds were told without; give --split-by none"
            )
            raise InputError(f"{rows.origins.path(int(is_unlike.argmax()))}: {remedy}")
        return (keys % len(self.members)).astype(np.int32)

    def fit(
        self, train: Data | Stream[Data], validation: Data | Stream[Data], options: TrainingOptions
    ) -> History:
        history = History()
        for fold, member in enumerate(self.members):
            folder = options.checkpoints and _own(Path(options.checkpoints), fold)
            rows = (self._without(fold, stored(part)) for part in (train, validation))
            own = member.fit(*rows, replace(options, checkpoints=folder))
            history |= {f"fold {fold} {name}": values for name, values in own.items()}
        return history

    @blockwise
    def predict(self, data: Data) -> Columns:
        folds, columns = self.fold_of(data), Columns()
        for fold in np.unique(folds).tolist() or [0]:
            for name, values in self.members[fold].predict(data[folds == fold]).items():
                columns.setdefault(name, np.empty(len(data), values.dtype))[folds == fold] = values
        return columns | {FOLD: folds}

    def having_seen(self) -> Self:
        """Scores each row with a member that was trained on it, to show overtraining."""
        return replace(self, members=[*self.members[1:], self.members[0]])

    def save(self, folder: Path) -> None:
        for fold, member in enumerate(self.members):
            _own(folder, fold).mkdir()
            member.save(_own(folder, fold))
        own = {"kind": self.members[0].kind, "folds": len(self.members), "by_event": self.by_event}
        write_json(folder / _DESCRIPTION_FILE, own)

    def count_params(self) -> int:
        """Of the one member that scores a row."""
        return self.members[0].count_params()

    def interface(self, examples: Data | None) -> Interface:
        raise InputError("each fold has a model of its own; export one of the `members`")

    @property
    def rule(self) -> str:
        if self.by_event is False:
            return "A row's fold is a hash of its content, as the files have no event numbers."
        return f"A row's fold is its event number modulo {len(self.members)}."

    def sections(self, record: Json) -> list[Section]:
        text = (
            f"{record['model']} is {len(self.members)} models, and each row is scored by the one "
            f"that never saw its fold. {self.rule} The validation rows fix the cuts, and all the "
            "others serve as the test set unless there are test files."
        )
        return [Section("Folds", [], text)]

    def _without(self, fold: int, rows: Stored[Data]) -> Stored[Data]:
        others = rows.derived(lambda block: block[self.fold_of(block) != fold])
        if others.count == 0:
            raise InputError(f"{rows.count} rows are too few for {len(self.members)} folds")
        return others


def _own(folder: Path, fold: int) -> Path:
    return folder / f"fold_{fold}"
