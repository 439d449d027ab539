"""Aligning a muon run to a detector. Jets have nothing like it, so this knows its task."""

from dataclasses import replace
from pathlib import Path

from hepnets.core.files import Json, PathLike
from hepnets.errors import InputError
from hepnets.training.protocols import Samples
from hepnets.workflows.folders import check_run_folder, locked
from hepnets.workflows.ranges import Thinned
from hepnets.workflows.reading import Given
from hepnets.workflows.repeat import Command
from hepnets.workflows.reports import write_results
from hepnets.workflows.run import Run, open_run, save_run
from hepnets.workflows.samples import refuse_repeats


def align(
    run: PathLike,
    files: Given,
    out: PathLike,
    *,
    reading: Json | None = None,
    overwrite: bool = False,
) -> Run:
    """Fit the chambers' offsets to the muons of `files`, and save `run` with them in `out`.

    `files` may also be `Tracks`. The new run's figures are of those muons, cross-validated.
    """
    folder = Path(out)
    if folder.resolve() == Path(run).resolve():
        raise InputError(f"{out} is the run's own folder; choose another")
    check_run_folder(folder, overwrite)
    source = open_run(run)

    from hepnets.muons.models import aligning  # which imports Keras

    task, record = source.task, source.record
    network = aligning.alignable(source.predictor, str(run))
    data = source.stream(files, True, reading)
    refuse_repeats([data])
    tracks, described = data.load(), data.described()
    digest, columns = source.scan(tracks)
    before = task.headline(source.outcome(digest, columns).metrics)
    with locked(folder):
        check_run_folder(folder, overwrite)  # another job may have finished meanwhile
        result, calibration = aligning.aligned(network, tracks), record["calibration"]
        if result.facts["misalignment_left"] is not None:
            gun = aligning.tracks_for_cuts(result.predictor)
            scan = replace(source, predictor=result.predictor).scan(gun)
            calibration = task.calibrate(result.predictor, *scan)
        trained_on = [file for file in record["data"] if not file.get("for_alignment")]
        facts = record | {
            "data": trained_on + [file | {"for_alignment": True} for file in described],
            "calibration": calibration,
            "alignment": result.facts | {"figures_before": before},
        }
        command = Command("muons align", reading or {}, {"run": run, "files": files})
        saved = save_run(folder, task, result.predictor, facts, command.as_toml(folder))
        (some := Thinned()).add(tracks)
        outcome = saved.outcome(digest, result.held_out, described, some.rows)
        outcome.metrics["cross_validated"] = (
            "these are the muons of the alignment, each with offsets that were fitted without it"
        )
        label, samples = record["model"], Samples(some.rows)
        write_results(folder, {label: saved}, {label: outcome}, digest, samples, described)
    return saved
