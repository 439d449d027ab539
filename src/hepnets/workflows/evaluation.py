"""Judging a run on other data."""

import warnings
from pathlib import Path

from hepnets.errors import InputError
from hepnets.files import Json, PathLike, Paths, check_output
from hepnets.reporting.content import Table
from hepnets.workflows.reports import write_results
from hepnets.workflows.run import METRICS, RECORD, REPORT, open_run
from hepnets.workflows.samples import describe_files


def evaluate(
    run: PathLike,
    files: Paths,
    out: PathLike,
    *,
    reading: Json | None = None,
    overwrite: bool = False,
) -> Table:
    """Write `metrics.json` and `report.html` for every row of `files`. Returns the main figures."""
    if (Path(out) / RECORD).exists():
        raise InputError(f"{out} holds a run and its own results; choose another folder")
    for name in (METRICS, REPORT):
        check_output(Path(out) / name, overwrite)
    opened = open_run(run)
    data = opened.read(files, labelled=True, reading=reading)
    sources = describe_files(data)
    trained_on = {source["sha256"] for source in opened.record["data"]}
    for source in sources:
        source["used_in_training"] = source["sha256"] in trained_on
        if source["used_in_training"]:
            flattering = f"{source['file']} was used in training, which flatters these figures"
            warnings.warn(flattering, stacklevel=2)
    model = opened.record["model"]
    return write_results(Path(out), {model: opened}, {model: opened.judge(data)}, data, sources)
