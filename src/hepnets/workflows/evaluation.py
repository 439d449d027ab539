"""Judging a run on other data."""

import warnings
from dataclasses import replace
from pathlib import Path

from hepnets.core.files import Json, PathLike
from hepnets.errors import InputError
from hepnets.reporting.content import Table
from hepnets.training.folds import Folds
from hepnets.training.protocols import Samples
from hepnets.workflows.folders import check_results, holds_run, locked
from hepnets.workflows.ranges import Thinned
from hepnets.workflows.reading import Given
from hepnets.workflows.reports import write_results
from hepnets.workflows.run import open_run
from hepnets.workflows.samples import refuse_repeats


def evaluate(
    run: PathLike,
    files: Given,
    out: PathLike,
    *,
    reading: Json | None = None,
    settings: Json | None = None,
    ignore_ranges: bool = False,
    overwrite: bool = False,
    progress: bool = True,
) -> Table:
    """Write `metrics.json` and `report.html` for every row of `files`. Returns the main figures.

    For jets, `settings` may hold another `signal` or `balance` than the run's.
    """
    if holds_run(Path(out)):
        raise InputError(f"{out} holds a run and its own results; choose another folder")
    check_results(Path(out), overwrite)
    opened = open_run(run)
    calibration = opened.task.recalibrated(opened.record["calibration"], settings or {})
    record: Json = opened.record | {"calibration": calibration}
    opened = replace(opened, record=record, ignores_ranges=ignore_ranges)
    data, sample = opened.stream(files, True, reading, whole=False), Thinned()
    refuse_repeats([data])
    learnt = [] if isinstance(opened.predictor, Folds) else record["data"]  # folds flatter none
    trained_on = {source["sha256"] for source in learnt if source["rows"]}
    for path, fingerprint in zip(data.paths, data.fingerprints, strict=True):
        if fingerprint in trained_on:
            flattering = f"{Path(path).name} was used in training, which flatters these figures"
            warnings.warn(flattering, stacklevel=2)
    with locked(Path(out)):
        with data.watched(progress):
            digest, columns = opened.scan(data, out, sample.add)
        sources = [s | {"used_in_training": s["sha256"] in trained_on} for s in data.described()]
        model = opened.record["model"]
        outcome = opened.outcome(digest, columns, sources, sample.rows)
        return write_results(
            Path(out), {model: opened}, {model: outcome}, digest, Samples(sample.rows), sources
        )
