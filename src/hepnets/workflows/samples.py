"""Labelled files, read once and divided for training."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from hepnets.core.files import Json, PathLike
from hepnets.data.splits import DEFAULT_FRACTION
from hepnets.errors import InputError
from hepnets.training import cluster
from hepnets.training.folds import MAX_FOLDS
from hepnets.training.protocols import Predictor, Samples, Task
from hepnets.training.streams import FileStream, Stored
from hepnets.workflows.jobs import Job
from hepnets.workflows.ranges import SAMPLE_ROWS, RangeCheck
from hepnets.workflows.reading import Given, streamed, with_the_same_groups
from hepnets.workflows.repeat import Command

_NAMING_FILES = ("classes", "test_files")


@dataclass(frozen=True)
class Division:
    """The shares of the rows that are held out. Separate `test_files` replace the test share.

    Those may be of one class each, as `{"qcd": paths, "top": paths}`, if the training files are.
    With `folds`, so many models are trained, and each row is tested by the one that never saw it.
    """

    validation_fraction: float = DEFAULT_FRACTION
    test_fraction: float = DEFAULT_FRACTION
    test_files: Given = ()
    split_seed: int = 0
    folds: int | None = None

    def __post_init__(self) -> None:
        if self.folds is not None and self.folds not in range(2, MAX_FOLDS + 1):
            raise InputError(f"folds must be from 2 to {MAX_FOLDS}, not {self.folds!r}")


@dataclass(frozen=True)
class Sample:
    """Labelled rows in their three sets."""

    task: Task
    train: Stored
    validation: Stored
    test: Stored
    facts: Json  # what identifies the training and validation rows
    test_files: list[Json]
    command: Command  # which reads and divides them again

    @classmethod
    def read(
        cls,
        task: Task,
        files: Given,
        reading: Json,
        division: Division,
        scratch: PathLike,
        job: Job,
        trained_with: Json | None = None,
    ) -> Self:
        """Check every row as far as the job's model needs it, and unpack it into `scratch`."""
        needs, progress = job.needs, job.options.progress
        data = streamed(task, files, True, reading, trained_with or {}, needs)
        classes = files if isinstance(files, Mapping) else reading.get("classes")
        paths = {"files": files is not classes and files, "classes": classes}
        reading, tests = task.recorded(reading, trained_with or {}), None
        if division.test_files or hasattr(division.test_files, "origins"):
            own = {"bad_rows": reading.get("bad_rows")}
            if division.folds:
                own = with_the_same_groups(division.test_files, reading, own)
            tests = streamed(task, division.test_files, True, own, reading, needs, role="the test")
        if not (tests or division.folds or division.test_fraction > 0):
            raise InputError("the test fraction must be positive, unless there are test files")
        streams = [data, tests] if tests else [data]
        cluster.require_same(
            files=[[Path(path).name for path in stream.paths] for stream in streams],
            reading=reading,
            splits=[division.validation_fraction, division.test_fraction, division.split_seed],
            folds=division.folds,
        )
        refuse_repeats(streams)
        fractions = {
            "validation": division.validation_fraction,
            "test": 0.0 if tests or division.folds else division.test_fraction,
        }
        for stream in streams:
            stream.scratch = scratch
        with data.watched(progress):
            parts = data.split(**fractions, seed=division.split_seed)
        rows = {name: part.count for name, part in parts._asdict().items()}
        split = {"seed": division.split_seed, "fractions": fractions, "rows": rows}
        if division.folds:
            split["folds"], parts = division.folds, parts._replace(test=parts.train)
        facts = {"reading": reading, "data": data.described(), "split": split}
        if tests:
            with tests.watched(progress):
                parts = parts._replace(test=tests.stored())
        options = {n: v for n, v in (reading | vars(division)).items() if n not in _NAMING_FILES}
        command = Command(f"{task.NAME} train", options, paths | {"test": division.test_files})
        sample = cls(task, *parts, facts, tests.described() if tests else [], command)
        RangeCheck(task.quantities, needs).refuse_mixed_units(sample.some_train)
        return sample

    @cached_property
    def some_train(self) -> Any:
        return self.train.sample(SAMPLE_ROWS)

    @cached_property
    def some_test(self) -> Any:
        """None without test files, as held-out rows cannot differ from those of the training."""
        return self.test.sample(SAMPLE_ROWS) if self.test_files else None

    @property
    def for_figures(self) -> Samples:
        return Samples(self.some_test or self.test.sample(SAMPLE_ROWS), self.some_train)

    @property
    def files(self) -> list[Json]:
        return [*self.facts["data"], *self.test_files]

    def check(self, model: str, predictor: Predictor) -> Json:
        """Raise now if the trained model would refuse the test files. Gives its inputs' ranges."""
        range_check = RangeCheck(self.task.quantities, predictor.inputs.needs)
        ranges = range_check.ranges(self.some_train)
        if self.test_files:
            self.task.digest(predictor, self.some_test)
            predictor.inputs.taken(self.some_test, model)
            range_check.refuse_other_units(self.some_test, ranges)
        return ranges


def refuse_repeats(streams: list[FileStream]) -> None:
    """Raise for two files with the same rows, which would count twice."""
    first_with: dict[str, str] = {}
    for stream in streams:
        for index, fingerprint in enumerate(stream.fingerprints):
            name = Path(stream.paths[index]).name
            if fingerprint in first_with and stream.has_rows(index):
                other = first_with[fingerprint]
                raise InputError(f"{other} and {name} are the same data; give it once")
            first_with[fingerprint] = name
