"""Labelled files, read once and divided for training."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from hepnets.errors import InputError
from hepnets.files import Json, Paths, expand
from hepnets.training.protocols import Dataset, Task
from hepnets.training.splits import DEFAULT_FRACTION, fingerprint, split_rows


@dataclass(frozen=True)
class Division:
    """The shares of the rows that are held out. Separate `test_files` replace the test share."""

    validation_fraction: float = DEFAULT_FRACTION
    test_fraction: float = DEFAULT_FRACTION
    test_files: Paths = ()
    split_seed: int = 0


@dataclass(frozen=True)
class Sample:
    train: Any
    validation: Any
    test: Any
    facts: Json  # what identifies the training and validation rows
    test_files: list[Json]

    @classmethod
    def read(cls, task: Task, files: Paths, reading: Json, division: Division) -> Self:
        data = task.read(expand(files), labelled=True, reading=reading, trained_with={})
        sources, reading = describe_files(data), task.recorded(reading)
        test_paths = expand(division.test_files)
        if not test_paths and not division.test_fraction > 0:
            raise InputError("the test fraction must be positive, unless there are test files")
        fractions = {
            "validation": division.validation_fraction,
            "test": 0.0 if test_paths else division.test_fraction,
        }
        rows = split_rows(data, [s["sha256"] for s in sources], division.split_seed, **fractions)
        train, validation, test = data[rows.train], data[rows.validation], data[rows.test]
        del data  # the test files may be far larger
        test_sources = []
        if test_paths:
            test = task.read(test_paths, labelled=True, reading={}, trained_with=reading)
            test_sources = describe_files(test)
        _refuse_repeats([*sources, *test_sources])
        split = {
            "seed": division.split_seed,
            "fractions": fractions,
            "rows": {name: len(part) for name, part in rows._asdict().items()},
        }
        facts = {"reading": reading, "data": sources, "split": split}
        return cls(train, validation, test, facts, test_sources)


def describe_files(data: Dataset) -> list[Json]:
    """The name, fingerprint and row count of each file. Folders are left out: runs get shared."""
    counts = np.bincount(data.origins.file, minlength=len(data.origins.paths))
    return [
        {"file": Path(path).name, "sha256": fingerprint(path), "rows": int(count)}
        for path, count in zip(data.origins.paths, counts, strict=True)
    ]


def _refuse_repeats(sources: list[Json]) -> None:
    first_with: dict[str, Json] = {}
    for source in sources:
        first = first_with.setdefault(source["sha256"], source)
        if first is not source:
            raise InputError(
                f"{first['file']} and {source['file']} are the same data; give it once"
            )
