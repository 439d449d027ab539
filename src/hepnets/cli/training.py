"""`train` and `compare`, which each task has, and their options."""

import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

from hepnets.cli.commands import show, show_comparison
from hepnets.cli.options import Files, Overwrite, Plugins, Quiet, Seed, files_by_class, option
from hepnets.core.patterns import expand
from hepnets.core.urls import is_url
from hepnets.errors import InputError

ModelsOwn = Annotated[int | None, option("N", "By default each model has its own.")]
Models = Annotated[
    list[str] | None,
    option(
        "A,B,...",
        "Model names, or `all` (the default). Each may carry settings: NAME:epochs=5:seed=1.",
    ),
]


@dataclass
class Training:
    """The options of both commands."""

    epochs: ModelsOwn = None
    batch_size: ModelsOwn = None
    max_minutes: Annotated[
        float | None, option("M", "Stop a network's training after this long.")
    ] = None
    seed: Seed = 0
    validation_fraction: Annotated[float, option("F", "Chooses the best epoch.")] = 0.1
    test_fraction: Annotated[float, option("F", "Held out for the figures.")] = 0.1
    test: Annotated[
        list[str] | None,
        option(
            "GLOB",
            "Test on these files, not on held-out rows; repeatable. With --class: NAME=GLOB.",
        ),
    ] = None
    split_seed: Annotated[int, option("N", "Divides the rows; --seed does not.", min=0)] = 0
    folds: Annotated[
        int | None, option("K", "Train K models; each row is scored by the one that never saw it.")
    ] = None
    bfloat16: Annotated[
        bool, Option("--bfloat16", help="Train with half-precision products, for a GPU.")
    ] = False
    scratch: Annotated[Path | None, option("DIR", "Where rows are unpacked; by default --out.")] = (
        None
    )
    quiet: Quiet = False
    overwrite: Overwrite = False

    def arguments(self) -> dict[str, Any]:
        """For `workflows.train` and `workflows.compare`."""
        from hepnets.workflows import Division, TrainingOptions

        budget = (self.epochs, self.batch_size, self.max_minutes)
        fractions = (self.validation_fraction, self.test_fraction)
        return {
            "options": TrainingOptions(
                *budget, self.seed, bfloat16=self.bfloat16, progress=not self.quiet
            ),
            "division": Division(*fractions, self.test_files(), self.split_seed, self.folds),
            "overwrite": self.overwrite,
            "scratch": self.scratch,
        }

    def test_files(self) -> list[str] | dict[str, list[str]]:
        texts = self.test or []
        # A path may have an equals sign of its own, as in year=2018/top.root, and so may a URL.
        named = [text for text in texts if "=" in text and not is_url(text)]
        if any(not Path(expand(text)[0]).exists() for text in named):
            return files_by_class("--test", texts)
        return texts


@dataclass
class BatchJob:
    """The options for a long training on a batch system."""

    resume: Annotated[
        bool, Option("--resume", help="Go on from the checkpoint in --out, if there is one.")
    ] = False
    slurm: Annotated[
        bool, Option("--slurm", help="Train together with the other tasks of this srun.")
    ] = False
    coordinator: Annotated[
        str | None, option("HOST:PORT", "Where process 0 listens for the others.")
    ] = None
    processes: Annotated[int | None, option("N", "How many train together.", min=1)] = None
    process_id: Annotated[int | None, option("I", "Which of them this one is, from 0.", min=0)] = (
        None
    )

    def hosts(self) -> Any:
        """The `Hosts`, or None for a single process."""
        from hepnets.workflows import Hosts

        if self.processes is None and self.process_id is None:
            if self.slurm or (self.coordinator and "SLURM_PROCID" in os.environ):
                return Hosts.from_slurm(self.coordinator)
            if self.coordinator is None:
                return None
        if self.slurm:
            raise InputError("with --slurm, Slurm sets --processes and --process-id")
        if self.coordinator is None or self.processes is None or self.process_id is None:
            raise InputError("--coordinator, --processes and --process-id go together")
        return Hosts(self.coordinator, self.processes, self.process_id)


def add_commands(app: Typer, task: str, models: str, settings_of: Any, reading_of: Any) -> None:
    """`models` names the task's for the help. The last two are its groups of options."""

    @app.command()
    def train(
        files: Files = None,
        *,
        out: Annotated[Path, option("RUN", "The run folder to write.")],
        model: Annotated[str | None, option("NAME", f"{models} or a plugin's.")] = None,
        plugin: Plugins = None,
        settings: settings_of,
        training: Training,
        job: BatchJob,
        reading: reading_of,
    ) -> None:
        """Train one model and judge it on held-out rows."""
        from hepnets import workflows
        from hepnets.workflows.run import CHECKPOINT

        more = training.arguments() | {"settings": settings.values(), "reading": reading.options()}
        hosts = job.hosts()
        try:
            run = workflows.train(
                task, files or [], out, model=model, resume=job.resume, hosts=hosts, **more
            )
        except KeyboardInterrupt:
            if (out / CHECKPOINT).exists():
                print("Interrupted. The same command with --resume goes on.", file=sys.stderr)
            raise
        if hosts is None or hosts.process_id == 0:
            show(run.headline, out / "report.html")

    @app.command()
    def compare(
        files: Files = None,
        *,
        out: Annotated[Path, option("DIR", "For the runs and their report.")],
        models: Models = None,
        plugin: Plugins = None,
        settings: settings_of,
        training: Training,
        reading: reading_of,
    ) -> None:
        """Train several models on one split. Run it again to resume."""
        from hepnets import workflows

        more = training.arguments() | {"settings": settings.values(), "reading": reading.options()}
        table = workflows.compare(task, files or [], out, models=_model_names(models), **more)
        show_comparison(table, out / "report.html")


def _model_names(models: list[str] | None) -> list[str]:
    """Names are parted by the commas that are not inside a list such as [32,32]."""
    names = re.split(r",(?![^[]*])", ",".join(models or ["all"]))
    return [name.strip() for name in names if name.strip()]
