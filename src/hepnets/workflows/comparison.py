"""Several models, trained on one split and judged side by side."""

import json
import re
import statistics
import time
import timeit
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hepnets.errors import InputError
from hepnets.files import Json, PathLike, Paths, atomic_path, write_json
from hepnets.files import reading as reading_as
from hepnets.reporting.content import Table
from hepnets.training.protocols import Columns, Task, TrainingOptions
from hepnets.workflows.reports import write_results
from hepnets.workflows.run import METRICS, MODEL, RECORD, Run, check_run_folder, open_run
from hepnets.workflows.samples import Division, Sample
from hepnets.workflows.tasks import find_task
from hepnets.workflows.training import Job, default_settings, fit_run, parse_settings

_OPTION_NAMES = ("epochs", "batch_size", "max_minutes", "seed")
_KEY = "test files"
_TIMED_ROWS = 20_000


def compare(
    task: str,
    files: Paths,
    out: PathLike,
    *,
    models: Sequence[str] = ("all",),
    settings: Json | None = None,
    reading: Json | None = None,
    options: TrainingOptions | None = None,
    division: Division | None = None,
    overwrite: bool = False,
) -> Table:
    """Train each model into a run folder under `out`, and write one report. Returns its table.

    A model may carry its own settings and options, as in 'gnn:conv=gatv2:epochs=5'; `settings`
    go to every model that takes them. Finished runs are reused, so a second call resumes.
    """
    found, folder = find_task(task), Path(out)
    jobs = _plan(found, models, settings or {}, options or TrainingOptions())
    if (folder / RECORD).exists():
        raise InputError(f"{out} holds a single run; choose another folder")
    sample = Sample.read(found, files, reading or {}, division or Division())
    folders = {label: folder / re.sub(r"[^\w.=+-]", "_", label) for label in jobs}
    runs = {
        label: run
        for label, job in jobs.items()
        if (run := _finished_run(folders[label], job, sample, overwrite))
    }
    if not any(folder.glob(f"*/{RECORD}")):
        check_run_folder(folder, overwrite)  # results there would be somebody else's
    for label, job in jobs.items():
        if label not in runs:
            members = {
                jobs[name].model: run.predictor
                for name, run in runs.items()
                if _agree(jobs[name], job)
            }
            runs[label] = fit_run(found, job, sample, folders[label], overwrite, members)

    test, test_files = sample.test, sample.test_files
    del sample  # the training rows are no longer needed
    runs = {label: runs[label] for label in jobs}
    outcomes = {}
    for label, run in runs.items():
        outcomes[label] = run.judge(test, _test_predictions(run, test, test_files))
        write_json(run.folder / METRICS, outcomes[label].metrics)
    paired = found.contrast(test, outcomes)
    for label, run in runs.items():
        outcomes[label].metrics.update(paired.get(label, {}), cost=_cost(run, test))
    return write_results(folder, runs, outcomes, test, test_files, comparing=True)


def _plan(
    task: Task, models: Sequence[str], shared: Json, options: TrainingOptions
) -> dict[str, Job]:
    names = [models] if isinstance(models, str) else models
    labels = [label for name in names for label in (task.models if name == "all" else [name])]
    jobs = {}
    for label in labels:
        model, *assignments = label.split(":")
        defaults = default_settings(task, model)
        own = parse_settings(assignments)
        changes = {name: own.pop(name) for name in _OPTION_NAMES if name in own}
        taken = {name: value for name, value in shared.items() if name in defaults}
        jobs[label] = Job.checked(task, model, {**taken, **own}, replace(options, **changes))
    if not jobs:
        raise InputError("no models were named")
    for name in shared:
        if not any(name in job.settings for job in jobs.values()):
            raise InputError(f"none of {', '.join(jobs)} has the setting {name!r}")
    return jobs


def _agree(member: Job, ensemble: Job) -> bool:
    shared = member.settings.keys() & ensemble.settings.keys()
    same_settings = all(member.settings[name] == ensemble.settings[name] for name in shared)
    return same_settings and member.options == ensemble.options


def _finished_run(folder: Path, job: Job, sample: Sample, overwrite: bool) -> Run | None:
    """The run in `folder`, if it is what `job` would make."""
    if not (folder / RECORD).exists():
        check_run_folder(folder, overwrite)
        return None
    run = open_run(folder)
    wanted = json.loads(json.dumps({**job.facts, **sample.facts}))
    differing = [name for name, value in wanted.items() if run.record[name] != value]
    if differing and not overwrite:
        raise InputError(
            f"{folder} was trained with other {' and '.join(differing)}; "
            "choose another folder, or train it anew (--overwrite)"
        )
    return None if differing else run


def _test_predictions(run: Run, test: Any, test_files: list[Json]) -> Columns:
    """Kept beside the model, as millions of rows can take longer than the training did."""
    path = run.folder / MODEL / "test_predictions.npz"
    key = " ".join(file["sha256"] for file in test_files)
    if path.exists():
        with reading_as(path, "stored predictions"), np.load(path) as stored:
            if stored[_KEY] == key:
                return {name: stored[name] for name in stored.files if name != _KEY}
    columns = run.predict(test)
    with atomic_path(path) as scratch:
        arrays: Json = {_KEY: key, **columns}
        np.savez(scratch, **arrays)
    return columns


def _cost(run: Run, data: Any) -> Json:
    """Times through the public `predict`, once compiled."""
    one, many = data[:1], data[:_TIMED_ROWS]
    for rows in (one, many):
        run.predict(rows)
    calls = timeit.repeat(lambda: run.predict(one), number=1, repeat=100)
    started = time.perf_counter()
    run.predict(many)
    return {
        "parameters": run.record["parameters"],
        "training_seconds": run.record["training_seconds"],
        "latency_microseconds": round(1e6 * statistics.median(calls)),
        "rows_per_second": round(len(many) / (time.perf_counter() - started)),
    }
