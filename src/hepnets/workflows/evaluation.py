"""Judging a run on other data."""

import warnings
from pathlib import Path

from hepnets.errors import InputError
from hepnets.files import Json, PathLike, Paths, check_output
from hepnets.reporting.content import Table
from hepnets.workflows.folders import holds_run, locked
from hepnets.workflows.reports import write_results
from hepnets.workflows.run import METRICS, REPORT, open_run


def evaluate(
    run: PathLike,
    files: Paths,
    out: PathLike,
    *,
    reading: Json | None = None,
    overwrite: bool = False,
    progress: bool = True,
) -> Table:
    """Write `metrics.json` and `report.html` for every row of `files`. Returns the main figures."""
    if holds_run(Path(out)):
        raise InputError(f"{out} holds a run and its own results; choose another folder")
    for name in (METRICS, REPORT):
        check_output(Path(out) / name, overwrite)
    opened = open_run(run)
    data = opened.stream(files, labelled=True, reading=reading)
    trained_on = {source["sha256"] for source in opened.record["data"]}
    for path, fingerprint in zip(data.paths, data.fingerprints, strict=True):
        if fingerprint in trained_on:
            flattering = f"{Path(path).name} was used in training, which flatters these figures"
            warnings.warn(flattering, stacklevel=2)
    with locked(Path(out)):
        with data.watched(progress):
            digest, columns = opened.scan(data, scratch=out)
        sources = [s | {"used_in_training": s["sha256"] in trained_on} for s in data.described()]
        model, outcome = opened.record["model"], opened.outcome(digest, columns)
        return write_results(Path(out), {model: opened}, {model: outcome}, digest, sources)
