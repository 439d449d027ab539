"""Several models, trained on one split and judged side by side."""

import hashlib
import json
import re
import statistics
import timeit
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hepnets.core.files import Json, PathLike, atomic_path, write_json
from hepnets.core.files import reading as reading_as
from hepnets.errors import InputError, Unsuited
from hepnets.reporting.content import Table, shown
from hepnets.training.protocols import OPTION_NAMES, Task, TrainingOptions
from hepnets.training.scanning import scanned
from hepnets.training.streams import Stored
from hepnets.workflows.folders import Start, check_run_folder, holds_run, locked, starting_point
from hepnets.workflows.jobs import Job, defined, parse_settings
from hepnets.workflows.reading import Given
from hepnets.workflows.reports import write_results
from hepnets.workflows.run import METRICS, MODEL, RECORD, Run, open_run
from hepnets.workflows.samples import Division, Sample
from hepnets.workflows.tasks import find_task
from hepnets.workflows.training import built, fit_run

_TIMED_ROWS = 20_000


def compare(
    task: str,
    files: Given,
    out: PathLike,
    *,
    models: Sequence[str] = ("all",),
    settings: Json | None = None,
    reading: Json | None = None,
    options: TrainingOptions | None = None,
    division: Division | None = None,
    overwrite: bool = False,
    scratch: PathLike | None = None,
) -> Table:
    """Train each model into a run folder under `out`, and write one report. Returns its table.

    A model may carry its own settings and options, as in 'gnn:conv=gatv2:epochs=5'; `settings`
    go to every model that takes them. A second call reuses finished runs, and resumes the rest.
    """
    found, folder, options = find_task(task), Path(out), options or TrainingOptions()
    names = [models] if isinstance(models, str) else models
    jobs = _plan(found, names, settings or {}, options)
    if holds_run(folder):
        raise InputError(f"{out} holds a single run; choose another folder")
    with locked(folder):
        if not any(folder.glob(f"*/{RECORD}")):
            check_run_folder(folder, overwrite)  # results there would be somebody else's
        needs = {need for job in jobs.values() for need in job.needs}
        of_all = Job("all", {}, options, needs)
        division = division or Division()
        sample = Sample.read(found, files, reading or {}, division, scratch or folder, of_all)
        runs, left_out = _trained(jobs, names, sample, folder, overwrite)
        return _judged(runs, sample, folder, left_out)


def _trained(
    jobs: Mapping[str, Job], named: Collection[str], sample: Sample, folder: Path, overwrite: bool
) -> tuple[dict[str, Run], list[str]]:
    """The runs, and a note on each model of `all` that these data do not suit."""
    folders = {label: folder / re.sub(r"[^\w.=+-]", "_", label) for label in jobs}

    def start(label: str) -> Start:
        return starting_point(folders[label], jobs[label].facts | sample.facts, True, overwrite)

    runs = {label: open_run(folders[label]) for label in jobs if start(label) == "finished"}
    left_out = {}
    for label, job in jobs.items():  # now, so that none fails hours later
        try:
            if label in runs:
                sample.check(job.model, runs[label].predictor)
            else:
                built(job, sample, {})
        except Unsuited as error:
            if label in named:
                raise
            left_out[label] = f"Left out {label}: the sample {error.reason}"
    jobs = {label: job for label, job in jobs.items() if label not in left_out}
    if not jobs:
        raise InputError("; ".join(left_out.values()))
    for label, job in jobs.items():
        if label not in runs:
            members = {n: r.predictor for n, r in runs.items() if jobs[n].options == job.options}
            with locked(folders[label]):
                run = fit_run(job, sample, folders[label], start(label), members)
            runs[label] = run or open_run(folders[label])
    checked = {label: replace(runs[label], ignores_ranges=True) for label in jobs}
    return checked, list(left_out.values())


def _judged(runs: Mapping[str, Run], sample: Sample, folder: Path, notes: list[str]) -> Table:
    task, first = sample.task, next(iter(runs.values()))
    digest, _ = scanned(None, sample.test, partial(task.digest, first.predictor))
    outcomes = {}
    with ExitStack() as open_files:
        for label, run in runs.items():
            kept = _predictions(run, "test", sample.test, sample.test_files)
            columns = open_files.enter_context(kept)
            outcomes[label] = run.outcome(digest, columns, sample.files, sample.some_test)
            write_json(run.folder / METRICS, outcomes[label].metrics)
        paired = task.contrast(digest, outcomes)
        timed = sample.test.block(range(min(sample.test.count, _TIMED_ROWS)))
        validated = _validated(runs, sample)
        for label, run in runs.items():
            own = {"validation": validated[label], "cost": _cost(run, timed)}
            outcomes[label].metrics.update(paired.get(label, {}), **own)
        name, title = task.ranked_by(outcomes[label].metrics)
        ranks = {
            label: {"rank": str(own["rank"]), f"validation {title}": shown(own, name)}
            for label, own in validated.items()
        }
        ranking = (
            f"Ranked by {title} on {sample.validation.count:,} validation {task.NAME}, so that the "
            f"choice does not flatter the other figures, which are on the test {task.NAME}."
        )
        some, files = sample.for_figures, sample.test_files
        return write_results(folder, runs, outcomes, digest, some, files, ranks, [ranking, *notes])


def _validated(runs: Mapping[str, Run], sample: Sample) -> dict[str, Json]:
    """From the best model down: its rank, and the figure on validation rows that gives it."""
    task, first = sample.task, next(iter(runs.values()))
    digest, _ = scanned(None, sample.validation, partial(task.digest, first.predictor))
    figures = {}
    for label, run in runs.items():
        with _predictions(run, "validation", sample.validation, []) as columns:
            metrics = task.judge(digest, columns, first.record["calibration"])  # weighted alike
        name, _ = task.ranked_by(metrics)
        figures[label] = {key: metrics[key] for key in (name, f"{name}_error")}
    merits = {label: float(np.fmax(own[name], -np.inf)) for label, own in figures.items()}
    return {
        label: {
            "rank": 1 + sum(merit > merits[label] for merit in merits.values()),
            **figures[label],
        }
        for label in sorted(merits, key=lambda label: -merits[label])
    }


def _plan(
    task: Task, names: Sequence[str], shared: Json, options: TrainingOptions
) -> dict[str, Job]:
    labels = [label for name in names for label in (task.models() if name == "all" else [name])]
    jobs = {}
    for label in labels:
        model, *assignments = label.split(":")
        defaults = defined(task, model).defaults
        own = parse_settings(assignments)
        changes = {name: own.pop(name) for name in OPTION_NAMES if name in own}
        taken = {name: value for name, value in shared.items() if name in defaults}
        jobs[label] = Job.checked(task, model, {**taken, **own}, replace(options, **changes))
    if not jobs:
        raise InputError("no models were named")
    for name in shared:
        if not any(name in job.settings for job in jobs.values()):
            raise InputError(f"none of {', '.join(jobs)} has the setting {name!r}")
    return jobs


def _predictions(run: Run, role: str, rows: Stored, files: list[Json]) -> np.lib.npyio.NpzFile:
    """They are kept beside the model: predicting millions of rows can outlast the training."""
    key = hashlib.sha256(json.dumps(files).encode())
    path = run.folder / MODEL / f"{role}_predictions_{key.hexdigest()[:16]}.npz"
    if not path.exists():
        for outdated in path.parent.glob(f"{role}_predictions_*.npz"):
            outdated.unlink()
        with atomic_path(path) as scratch:
            columns: Json = run.predict(rows)
            np.savez(scratch, **columns)
    with reading_as(path, "stored predictions"):
        return np.load(path)


def _cost(run: Run, many: Any) -> Json:
    """The model's size, its training time, and the speed of `predict` once it is compiled."""
    one = many[:1]
    for rows in (one, many):
        run.predict(rows)
    calls = timeit.repeat(lambda: run.predict(one), number=1, repeat=100)
    seconds = timeit.timeit(lambda: run.predict(many), number=1)
    return {
        "parameters": run.record["parameters"],
        "training_seconds": run.record["training_seconds"],
        "latency_microseconds": round(1e6 * statistics.median(calls)),
        "rows_per_second": round(len(many) / seconds),
    }
