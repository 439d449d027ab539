"""Training a fixed-point student of a run."""

import time
from dataclasses import replace
from pathlib import Path

from hepnets.core.files import Json, PathLike
from hepnets.data.splits import DEFAULT_FRACTION
from hepnets.errors import InputError
from hepnets.export import firmware
from hepnets.training.folds import Folds
from hepnets.training.protocols import TrainingOptions
from hepnets.workflows.folders import check_run_folder, locked
from hepnets.workflows.jobs import Job
from hepnets.workflows.ranges import RangeCheck
from hepnets.workflows.reading import Given
from hepnets.workflows.repeat import Command
from hepnets.workflows.run import Run, open_run
from hepnets.workflows.samples import Division, Sample
from hepnets.workflows.training import finished_run, write_test_results


def quantize(
    run: PathLike,
    files: Given,
    out: PathLike,
    *,
    max_luts: int | None = None,
    student: str | None = None,
    settings: Json | None = None,
    reading: Json | None = None,
    options: TrainingOptions | None = None,
    overwrite: bool = False,
) -> Run:
    """Train a circuit of at most `max_luts` to imitate `run`, and save it as a run in `out`.

    `student` names the circuit, by default that of the run's own model; `settings` are its own.
    """
    firmware.require_extra()
    folder, options = Path(out), options or TrainingOptions()
    if folder.resolve() == Path(run).resolve():
        raise InputError(f"{out} is the teacher's own folder; choose another")
    check_run_folder(folder, overwrite)
    teacher = open_run(run)
    if teacher.predictor.kind == firmware.KIND:
        raise InputError(f"{run} is fixed-point already; quantize the run that it came from")
    if isinstance(teacher.predictor, Folds):
        raise InputError(f"{run} has a model for each fold; quantize a run without --folds")

    import keras  # slow to import, like the two below

    from hepnets.export.firmware.fitting import train_student
    from hepnets.export.firmware.students import Plan

    task, record = teacher.task, teacher.record
    plan = Plan.checked(
        task.students(), teacher.predictor, record["model"], student, settings or {}, max_luts
    )
    job = Job(
        plan.name, plan.settings | {"max_luts": plan.max_luts}, options, plan.ports.takes.needs
    )
    with locked(folder):
        check_run_folder(folder, overwrite)  # another job may have finished meanwhile
        of_both = replace(job, needs={*teacher.range_check.needs, *job.needs})
        sample = _divided_like(teacher, files, reading or {}, folder, of_both)
        teacher.range_check.refuse_other_units(sample.some_train, record["inputs"])
        if installed := getattr(teacher.predictor, "as_installed", None):  # an aligned detector
            sets = ("train", "validation", "test")
            sample = replace(sample, **{s: getattr(sample, s).derived(installed) for s in sets})
        keras.utils.set_random_seed(options.seed)
        started = time.perf_counter()
        rows = sample.train.load(), sample.validation.load()
        predictor, results = train_student(plan, teacher.predictor, *rows, options)
        facts = job.facts | sample.facts | results
        facts["teacher"] = {name: record[name] for name in ("model", "settings", "data")}
        facts["inputs"] = RangeCheck(task.quantities, job.needs).ranges(sample.some_train)
        paths = {"run": run, **sample.command.paths}
        command = Command("quantize", sample.command.options | {"max_luts": plan.max_luts}, paths)
        command = command.with_job(
            replace(job, model=student or record["model"], settings=plan.settings), "student"
        )
        saved = finished_run(predictor, sample, folder, started, facts | {"history": {}}, command)
        write_test_results(saved, sample)
    return open_run(folder)  # which pickles without its HGQ2 model


def _divided_like(teacher: Run, files: Given, reading: Json, scratch: Path, job: Job) -> Sample:
    """The sample, split as the teacher's was, so that the student never learns its test rows.

    If the teacher had test files instead, the student is tested on the teacher's validation rows.
    """
    split, recorded = teacher.record["split"], teacher.record["reading"]
    own = {"split_by": recorded.get("split_by")} | reading
    if own["split_by"] != recorded.get("split_by"):
        raise InputError("a student's rows are split as its teacher's were; leave out --split-by")
    if origins := getattr(files, "origins", None):  # rows in memory, which bring their own groups
        own, taught = reading, {source["file"] for source in teacher.record["data"]}
        for name in taught & {Path(path).name for path in origins.paths}:
            raise InputError(f"give the teacher's file {name} itself, to split it in the same way")
    fractions = split["fractions"]
    division = Division(
        fractions["validation"], fractions["test"] or DEFAULT_FRACTION, split_seed=split["seed"]
    )
    sample = Sample.read(teacher.task, files, own, division, scratch, job, recorded)
    tested_on = {
        source["sha256"] for source in teacher.record.get("test_data", ()) if source["rows"]
    }
    for source in sample.facts["data"]:
        if source["sha256"] in tested_on:
            raise InputError(f"{source['file']} is the teacher's test file; train on other data")
    return sample
