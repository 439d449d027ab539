"""Labelled files, read once and divided for training."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from hepnets.errors import InputError, unknown_name
from hepnets.files import Json, PathLike, Paths, expand
from hepnets.training import cluster
from hepnets.training.protocols import Task
from hepnets.training.splits import DEFAULT_FRACTION
from hepnets.training.streams import FileStream, Stored


@dataclass(frozen=True)
class Division:
    """The shares of the rows that are held out. Separate `test_files` replace the test share.

    Those may be of one class each, as `{"qcd": paths, "top": paths}`, if the training files are.
    """

    validation_fraction: float = DEFAULT_FRACTION
    test_fraction: float = DEFAULT_FRACTION
    test_files: Paths | Mapping[str, Paths] = ()
    split_seed: int = 0


@dataclass(frozen=True)
class Sample:
    train: Stored
    validation: Stored
    test: Stored
    facts: Json  # what identifies the training and validation rows
    test_files: list[Json]

    @classmethod
    def read(
        cls,
        task: Task,
        files: Paths,
        reading: Json,
        division: Division,
        scratch: PathLike,
        progress: bool,
    ) -> Self:
        """Check every row, and unpack it into `scratch`."""
        data = task.stream(expand(files), labelled=True, reading=reading, trained_with={})
        tests = _test_stream(task, division.test_files, reading)
        reading = task.recorded(reading)
        if not (tests or division.test_fraction > 0):
            raise InputError("the test fraction must be positive, unless there are test files")
        streams = [data, tests] if tests else [data]
        cluster.require_same(
            files=[[Path(path).name for path in stream.paths] for stream in streams],
            reading=reading,
            splits=[division.validation_fraction, division.test_fraction, division.split_seed],
        )
        _refuse_repeats(streams)
        fractions = {
            "validation": division.validation_fraction,
            "test": 0.0 if tests else division.test_fraction,
        }
        data.scratch = scratch
        with data.watched(progress):
            parts = data.split(**fractions, seed=division.split_seed)
        rows = {name: part.count for name, part in parts._asdict().items()}
        split = {"seed": division.split_seed, "fractions": fractions, "rows": rows}
        facts = {"reading": reading, "data": data.described(), "split": split}
        if tests is None:
            return cls(*parts, facts, [])
        tests.scratch = scratch
        with tests.watched(progress):
            return cls(parts.train, parts.validation, tests.stored(), facts, tests.described())


def _test_stream(
    task: Task, files: Paths | Mapping[str, Paths], reading: Json
) -> FileStream | None:
    paths, classes = ([], files) if isinstance(files, Mapping) else (expand(files), None)
    for name in classes or ():  # or the mistake would show only after the training
        if name not in (known := reading.get("classes") or ()):
            raise unknown_name("class of training files", name, known)
    if not (paths or classes):
        return None
    recorded = task.recorded(reading)
    return task.stream(paths, labelled=True, reading={"classes": classes}, trained_with=recorded)


def _refuse_repeats(streams: list[FileStream]) -> None:
    first_with: dict[str, str] = {}
    for stream in streams:
        for path, fingerprint in zip(stream.paths, stream.fingerprints, strict=True):
            if fingerprint in first_with:
                names = f"{Path(first_with[fingerprint]).name} and {Path(path).name}"
                raise InputError(f"{names} are the same data; give it once")
            first_with[fingerprint] = path
