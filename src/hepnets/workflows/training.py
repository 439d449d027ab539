"""Training one model, from files to a run folder."""

import contextlib
import json
import time
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from hepnets.errors import InputError, unknown_name
from hepnets.files import Json, PathLike, Paths
from hepnets.training.protocols import Predictor, Task, TrainingOptions
from hepnets.workflows.reports import write_results
from hepnets.workflows.run import Run, check_run_folder, save_run
from hepnets.workflows.samples import Division, Sample
from hepnets.workflows.tasks import find_task


@dataclass(frozen=True)
class Job:
    """A model to train, with every setting filled in."""

    model: str
    settings: Json
    options: TrainingOptions

    @classmethod
    def checked(cls, task: Task, model: str, settings: Json, options: TrainingOptions) -> Self:
        defaults = default_settings(task, model)
        for name in settings.keys() - defaults.keys():
            takers = [other for other in task.models if name in task.settings(other)]
            if takers:
                raise InputError(f"{model} has no setting {name!r}; it is for {', '.join(takers)}")
            raise unknown_name(f"setting of {model}", name, defaults)
        return cls(model, {**defaults, **settings}, options)

    @property
    def facts(self) -> Json:
        options = asdict(self.options)
        del options["progress"]
        seed = options.pop("seed")
        return {"model": self.model, "settings": self.settings, "options": options, "seed": seed}


def default_settings(task: Task, model: str) -> Json:
    if model not in task.models:
        raise unknown_name("model", model, task.models)
    return task.settings(model)


def parse_settings(assignments: Iterable[str]) -> Json:
    """Settings typed as 'conv=gatv2', 'width=48' or 'phi_sizes=[32,32]'."""
    settings = {}
    for text in assignments:
        name, equals, value = text.partition("=")
        if not equals:
            raise InputError(f"the setting {text!r} should read NAME=VALUE")
        with contextlib.suppress(ValueError):
            value = json.loads(value)
        settings[name.replace("-", "_")] = value
    return settings


def train(
    task: str,
    files: Paths,
    out: PathLike,
    *,
    model: str | None = None,
    settings: Json | None = None,
    reading: Json | None = None,
    options: TrainingOptions | None = None,
    division: Division | None = None,
    overwrite: bool = False,
) -> Run:
    """Train a model of the task 'jets' or 'muons', judge it on held-out rows and save it in `out`.

    `settings` are the model's own, and `reading` the options of the task's `read`.
    """
    found = find_task(task)
    job = Job.checked(found, model or found.models[0], settings or {}, options or TrainingOptions())
    check_run_folder(Path(out), overwrite)
    sample = Sample.read(found, files, reading or {}, division or Division())
    run = fit_run(found, job, sample, Path(out), overwrite, trained={})
    outcomes = {job.model: run.judge(sample.test)}
    write_results(run.folder, {job.model: run}, outcomes, sample.test, sample.test_files)
    return run


def fit_run(
    task: Task,
    job: Job,
    sample: Sample,
    folder: Path,
    overwrite: bool,
    trained: Mapping[str, Predictor],
) -> Run:
    """Train and save. The test rows play no part."""
    import keras  # slow to import, and not needed to refuse a mistake

    keras.utils.set_random_seed(job.options.seed)
    started = time.perf_counter()
    predictor = task.build(job.model, sample.train, job.settings, trained)
    history = predictor.fit(sample.train, sample.validation, job.options)
    results = {
        "test_data": sample.test_files,
        "training_seconds": round(time.perf_counter() - started, 1),
        "parameters": predictor.count_params(),
        "history": history,
        "calibration": task.calibrate(predictor, sample.validation),
    }
    return save_run(folder, task, predictor, {**job.facts, **sample.facts, **results}, overwrite)
