"""The run folder: a trained model and the record of how it was made."""

import platform
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import hepnets
from hepnets.core.files import Json, PathLike, partial_prefix, read_json, reading, write_json
from hepnets.data.cut_flow import summed
from hepnets.data.rows import Columns, Predictions
from hepnets.errors import InputError
from hepnets.reporting.content import Table
from hepnets.reporting.cut_flow import cut_note
from hepnets.reporting.figures import remove_figures
from hepnets.training.folds import Folds
from hepnets.training.protocols import Outcome, Predictor, Task
from hepnets.training.scanning import scanned
from hepnets.training.streams import FileStream, blockwise
from hepnets.workflows.ranges import RangeCheck, shift_note, shifts
from hepnets.workflows.reading import Given, streamed, with_the_same_groups
from hepnets.workflows.tasks import find_task

FORMAT_VERSION = 2
RECORD, MODEL, METRICS, REPORT = "run.json", "model", "metrics.json", "report.html"
CHECKPOINT, CONFIG = "checkpoint", "config.toml"
_RECORDED = {
    **dict.fromkeys(("settings", "options", "reading", "split", "history", "calibration"), dict),
    **{"model": str, "data": list, "seed": int, "parameters": int, "versions": dict},
}


@dataclass(frozen=True, repr=False)
class Run:
    """A trained model with its record, as `train` gives it and `open_run` loads it."""

    folder: Path
    record: Json  # the content of run.json
    predictor: Predictor
    ignores_ranges: bool = False  # whether it takes data that seem to be in other units

    @property
    def task(self) -> Task:
        return find_task(self.record["task"])

    @property
    def metrics(self) -> Json:
        """The figures on the run's own test set."""
        return read_json(self.folder / METRICS)

    @property
    def headline(self) -> Table:
        """The main figures on the run's own test set."""
        return headline(self.task, self.metrics)

    @cached_property
    def range_check(self) -> RangeCheck:
        return RangeCheck(self.task.quantities, self.predictor.inputs.needs)

    def __repr__(self) -> str:
        record = self.record
        return f"<Run {self.folder}: {record['model']}, {record['parameters']:,} parameters>"

    def _repr_html_(self) -> str:
        """What a notebook shows."""
        record, rows = self.record, self.record["split"]["rows"]["train"]
        facts = [
            ("folder", str(self.folder)),
            ("parameters", f"{record['parameters']:,}"),
            ("trained on", f"{rows:,} {record['task']}, in {record['training_seconds']:,} s"),
        ]
        figures = self.headline if (self.folder / METRICS).exists() else Table("", [], [])
        return Table(record["model"], [], [*facts, *figures.rows], figures.notes)._repr_html_()

    def stream(
        self, files: Given, labelled: bool = False, reading: Json | None = None, whole: bool = True
    ) -> FileStream:
        """The files, to be read in the way that the training files were, but for `reading`.

        Only the columns that the model takes must be free of bad values. Unless the rows are
        wanted `whole`, they may have no others.
        """
        trained_with, needs = self.record["reading"], self.range_check.needs
        if isinstance(self.predictor, Folds):
            reading = with_the_same_groups(files, trained_with, reading or {})
        return streamed(self.task, files, labelled, reading or {}, trained_with, needs, whole)

    def read(self, files: Given, labelled: bool = False, reading: Json | None = None) -> Any:
        """The rows of `stream`, all at once."""
        return self.stream(files, labelled, reading).load()

    @blockwise
    def predict(self, data: Any) -> Columns:
        """Named columns with one value for each row of `Jets`, `Tracks` or a stream, in order."""
        self._check(data)
        return self.predictor.predict(data)

    def judge(self, data: Any) -> Outcome:
        """Predictions and metrics for labelled rows."""
        return self.outcome(*self.scan(data))

    def scan(
        self, data: Any, scratch: PathLike | None = None, seen: Callable[[Any], None] | None = None
    ) -> tuple[Any, Predictions]:
        """The digest of labelled rows, and the predictions for them. `seen` gets each block."""

        def digest(block: Any) -> Any:
            self._check(block)
            if seen:
                seen(block)
            return self.task.digest(self.predictor, block)

        return scanned(self.predictor, data, digest, scratch)

    def outcome(
        self, digest: Any, columns: Predictions, files: Sequence[Json] = (), some_rows: Any = None
    ) -> Outcome:
        """The metrics of a scan, with the rows that `files` lost and the shifts of `some_rows`."""
        calibration = self.record["calibration"]
        metrics = self.task.judge(digest, columns, calibration)
        if skipped := sum(file.get("bad_rows", 0) for file in files):
            metrics["bad_rows"] = skipped
        if flow := summed(file.get("cut_flow", {}) for file in files):
            metrics["cut_flow"] = flow
        if some_rows is not None:
            metrics["inputs"] = shifts(self.record["inputs"], self.range_check.ranges(some_rows))
        return Outcome(self.predictor, calibration, columns, metrics)

    def _check(self, rows: Any) -> None:
        if not self.ignores_ranges:
            self.range_check.refuse_other_units(rows, self.record["inputs"])


def headline(task: Task, metrics: Json) -> Table:
    return Table("", [], list(task.headline(metrics).items()), [*conditions(task, {"": metrics})])


def conditions(task: Task, metrics: Mapping[str, Json]) -> Iterator[str]:
    """The features, weights, skipped rows and shifts behind each model's figures, as notes.

    A note names the models that it holds for, unless it holds for all.
    """
    models_with: dict[str, dict[str, list[str]]] = {}
    for label, own in metrics.items():
        stated = task.conditions(own)
        if kept := cut_note(own.get("cut_flow", {})):
            stated["Selection"] = kept
        if skipped := own.get("bad_rows"):
            stated["Bad rows left out"] = f"{skipped:,}"
        if moved := shift_note(own.get("inputs", {})):
            stated["Shifted from the training"] = moved
        for title, text in stated.items():
            models_with.setdefault(title, {}).setdefault(text, []).append(label)
    for title, texts in models_with.items():
        for text, labels in texts.items():
            whose = f" ({', '.join(labels)})" if len(labels) < len(metrics) else ""
            yield f"{title}{whose}: {text}"


def open_run(folder: PathLike) -> Run:
    """Load a run. Nothing in the folder is executed."""
    folder = Path(folder)
    if not (folder / RECORD).is_file():
        if (folder / CHECKPOINT).is_dir():
            raise InputError(f"{folder} is an unfinished run; finish its training (--resume)")
        inner = [str(record.parent) for record in sorted(folder.glob(f"*/{RECORD}"))]
        hint = f"; the runs in it are {', '.join(inner)}" if inner else ""
        raise InputError(f"{folder} is not a run folder: it has no {RECORD}{hint}")
    record = read_json(folder / RECORD)
    with reading(folder / RECORD, "the record of a whole run"):
        if record["format_version"] > FORMAT_VERSION:
            maker = record["versions"]["hepnets"]
            raise InputError(f"{folder} was made by hepnets {maker}; upgrade to open it")
        task = find_task(record["task"])
        expected = _RECORDED | ({"inputs": dict} if record["format_version"] > 1 else {})
        if lacking := [n for n, kind in expected.items() if not isinstance(record.get(n), kind)]:
            raise ValueError(f"it lacks {', '.join(lacking)}")
        kind, model = record["predictor"], folder / MODEL
        predictor = Folds.load(task, model) if kind == Folds.kind else task.load(kind, model)
        if record["format_version"] == 1:
            record, predictor = task.migrated(record | {"inputs": {}}, predictor)
    return Run(folder, record, predictor)


def save_run(
    folder: Path, task: Task, predictor: Predictor, facts: Json, config: str | None = None
) -> Run:
    """Write the model and its record in full, and only then replace any run that is there."""
    libraries = ("keras", "jax", "numpy")
    record = {
        "format_version": FORMAT_VERSION,
        "task": task.NAME,
        "predictor": predictor.kind,
        **facts,
        "versions": {
            "hepnets": hepnets.__version__,
            "python": platform.python_version(),
            **{name: version(name) for name in libraries},
        },
    }
    with tempfile.TemporaryDirectory(dir=folder, prefix=partial_prefix(MODEL)) as name:
        scratch = Path(name)
        (scratch / MODEL).mkdir()
        predictor.save(scratch / MODEL)
        write_json(scratch / RECORD, record)
        if config:
            (scratch / CONFIG).write_text(config, encoding="utf-8")
        remove_figures(folder)
        # The record goes first and comes last, so that it never describes another model.
        for entry in (RECORD, MODEL, METRICS, REPORT, CONFIG):
            if (folder / entry).exists():
                (folder / entry).rename(scratch / f"old-{entry}")
        for entry in (MODEL, *[CONFIG] * bool(config), RECORD):
            (scratch / entry).rename(folder / entry)
    return Run(folder, read_json(folder / RECORD), predictor)
