"""Training one model, from files to a run folder."""

import time
from collections.abc import Mapping
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

from hepnets.core.files import Json, PathLike
from hepnets.training import cluster
from hepnets.training.cluster import Hosts
from hepnets.training.folds import Folds
from hepnets.training.protocols import Predictor, TrainingOptions
from hepnets.training.scanning import scanned
from hepnets.workflows.folders import Start, checkpointing, locked, starting_point
from hepnets.workflows.jobs import Job
from hepnets.workflows.reading import Given
from hepnets.workflows.repeat import Command
from hepnets.workflows.reports import write_results
from hepnets.workflows.run import CHECKPOINT, REPORT, Run, open_run, save_run
from hepnets.workflows.samples import Division, Sample
from hepnets.workflows.tasks import find_task


def train(
    task: str,
    files: Given,
    out: PathLike,
    *,
    model: str | None = None,
    settings: Json | None = None,
    reading: Json | None = None,
    options: TrainingOptions | None = None,
    division: Division | None = None,
    overwrite: bool = False,
    resume: bool = False,
    scratch: PathLike | None = None,
    hosts: Hosts | None = None,
) -> Run:
    """Train a model of the task 'jets' or 'muons', judge it on held-out rows and save it in `out`.

    `files` may also be `Jets` or `Tracks`. `settings` are the model's own, and `reading` the
    options of the task's `read`. With `resume` it goes on from the checkpoint in `out`, if there
    is one. The rows are unpacked into `scratch`, by default `out`. With `hosts`, this is one of
    several processes.
    """
    found = find_task(task)
    model, options = model or next(iter(found.models())), options or TrainingOptions()
    job, division = Job.checked(found, model, settings or {}, options), division or Division()
    with cluster.joined(hosts), ExitStack() as stack:
        if cluster.is_leader():
            stack.enter_context(locked(Path(out)))
            starting_point(Path(out), job.facts, resume, overwrite)  # before the long reading
        cluster.require_same(**job.facts)
        leaders_folder = cluster.from_leader(lambda: str(Path(out).absolute()))
        folder = Path(out if cluster.is_leader() else leaders_folder)
        sample = Sample.read(found, files, reading or {}, division, scratch or folder, job)
        facts = _facts(job, sample)
        start = cluster.from_leader(lambda: starting_point(folder, facts, resume, overwrite))
        run = None if start == "finished" else fit_run(job, sample, folder, start, {})
        if cluster.is_leader() and not (folder / REPORT).exists():
            write_test_results(run or open_run(folder), sample)
    return run or open_run(folder)


def _facts(job: Job, sample: Sample) -> Json:
    return {**job.facts, **sample.facts, "test_data": sample.test_files}


def write_test_results(run: Run, sample: Sample) -> None:
    """Write `metrics.json` and `report.html` into the run's folder."""
    model, run = run.record["model"], replace(run, ignores_ranges=True)  # they were checked before
    digest, columns = run.scan(sample.test, run.folder)
    outcomes = {model: run.outcome(digest, columns, sample.files, sample.some_test)}
    write_results(run.folder, {model: run}, outcomes, digest, sample.for_figures, sample.test_files)


def built(job: Job, sample: Sample, trained: Mapping[str, Predictor]) -> tuple[Predictor, Json]:
    """The untrained model and the ranges of its inputs, if it can take all the sample's files."""
    import keras  # slow to import, and not needed to refuse a mistake

    keras.utils.set_random_seed(job.options.seed)
    build = partial(sample.task.build, job.model, sample.train, job.settings)
    if folds := sample.facts["split"].get("folds"):
        predictor: Predictor = Folds.build(
            [build({}) for _ in range(folds)], sample.task, sample.train
        )
    else:
        predictor = build(trained)
    return predictor, sample.check(job.model, predictor)


def fit_run(
    job: Job, sample: Sample, folder: Path, start: Start, trained: Mapping[str, Predictor]
) -> Run | None:
    """Train and save; only the first process gets the run. The test rows play no part."""
    from hepnets.training.checkpoints import seconds_trained  # which imports Keras

    facts = _facts(job, sample)
    options = replace(job.options, checkpoints=folder / CHECKPOINT)
    with checkpointing(folder, facts, start) if cluster.is_leader() else nullcontext():
        earlier_seconds = cluster.from_leader(lambda: seconds_trained(folder / CHECKPOINT))
        started = time.perf_counter() - earlier_seconds
        predictor, ranges = built(job, sample, trained)
        history = predictor.fit(sample.train, sample.validation, options)
        if not cluster.is_leader():
            return None
        results = {"history": history, "inputs": ranges}
        return finished_run(
            predictor, sample, folder, started, facts | results, sample.command.with_job(job)
        )


def finished_run(
    predictor: Predictor,
    sample: Sample,
    folder: Path,
    started: float,
    facts: Json,
    command: Command,
) -> Run:
    """Calibrate a trained model on the validation rows, and save it with its `facts`."""
    task, seconds = sample.task, round(time.perf_counter() - started, 1)
    cost = {"training_seconds": seconds, "parameters": predictor.count_params()}
    digest, columns = scanned(predictor, sample.validation, partial(task.digest, predictor), folder)
    calibration = task.calibrate(predictor, digest, columns)
    facts = facts | cost | {"calibration": calibration}
    return save_run(folder, task, predictor, facts, command.as_toml(folder))
