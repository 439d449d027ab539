"""Options that several commands take."""

import os
import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from hepnets.core.errors import InputError
from hepnets.core.patterns import expand
from hepnets.core.plugins import load_plugin

if TYPE_CHECKING:
    from hepnets.workflows import Hosts

Files = Annotated[
    list[Path] | None,
    Argument(metavar="FILES", help="Files, patterns or Parquet folders, in order."),
]
RunFolder = Annotated[Path, Argument(metavar="RUN", help="A folder made by `train`.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace what is already at --out.")]
Seed = Annotated[int, Option(metavar="N", min=0, help="The same seed gives the same result.")]
Quiet = Annotated[bool, Option("--quiet", help="Show no progress bar.")]
BadRows = Annotated[
    str | None,
    Option(
        metavar="CHOICE", help="error (the default), or skip rows with a bad value and count them."
    ),
]
IgnoreRanges = Annotated[
    bool, Option("--ignore-ranges", help="Go on with inputs that seem to be in other units.")
]
Signal = Annotated[str | None, Option(metavar="CLASS", help="Jets: the class that is the signal.")]
Balance = Annotated[
    str | None,
    Option(
        metavar="CHOICE",
        help="Jets: classes (the default) gives each the same total weight; none does not.",
    ),
]
ModelsOwn = Annotated[int | None, Option(metavar="N", help="By default each model has its own.")]
Models = Annotated[
    list[str] | None,
    Option(
        metavar="A,B,...",
        help="Model names, or `all` (the default). Each may carry settings: NAME:epochs=5:seed=1.",
    ),
]


def given(group: Any) -> dict[str, Any]:
    """The options of a group that the user set."""
    return {name: value for name, value in asdict(group).items() if value is not None}


def files_by_class(option: str, texts: list[str]) -> dict[str, list[str]]:
    classes: dict[str, list[str]] = {}
    for text in texts:
        name, _, pattern = text.partition("=")
        if not (name and pattern):
            raise InputError(f"{option} {text} should read NAME=FILE, as in top='top_*.root'")
        classes.setdefault(name, []).append(pattern)
    return classes


def model_names(models: list[str] | None) -> list[str]:
    """Names are parted by the commas that are not inside a list such as [32,32]."""
    names = re.split(r",(?![^[]*])", ",".join(models or ["all"]))
    return [name.strip() for name in names if name.strip()]


def _load_plugins(plugins: list[str] | None) -> None:
    for plugin in plugins or ():
        load_plugin(plugin)


Plugins = Annotated[
    list[str] | None,
    Option(
        metavar="FILE_OR_MODULE",
        callback=_load_plugins,
        help="Python code that defines models of your own; repeatable.",
    ),
]


@dataclass
class ModelSettings:
    """Each task adds options for the settings that are changed most."""

    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="Any setting of the model; repeatable."),
    ] = None

    def values(self) -> dict[str, Any]:
        from hepnets.workflows.jobs import parse_settings

        named = given(self)
        return {**parse_settings(named.pop("assignments", ())), **named}


@dataclass
class Training:
    epochs: ModelsOwn = None
    batch_size: ModelsOwn = None
    max_minutes: Annotated[
        float | None, Option(metavar="M", help="Stop a network's training after this long.")
    ] = None
    seed: Seed = 0
    validation_fraction: Annotated[float, Option(metavar="F", help="Chooses the best epoch.")] = 0.1
    test_fraction: Annotated[float, Option(metavar="F", help="Held out for the figures.")] = 0.1
    test: Annotated[
        list[str] | None,
        Option(
            metavar="GLOB",
            help="Test on these files, not on held-out rows; repeatable. With --class: NAME=GLOB.",
        ),
    ] = None
    split_seed: Annotated[
        int, Option(metavar="N", min=0, help="Divides the rows; --seed does not.")
    ] = 0
    bfloat16: Annotated[
        bool, Option("--bfloat16", help="Train with half-precision products, for a GPU.")
    ] = False
    scratch: Annotated[
        Path | None, Option(metavar="DIR", help="Where rows are unpacked; by default --out.")
    ] = None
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
            "division": Division(*fractions, self.test_files(), self.split_seed),
            "overwrite": self.overwrite,
            "scratch": self.scratch,
        }

    def test_files(self) -> list[str] | dict[str, list[str]]:
        texts = self.test or []
        # A path may have an equals sign of its own, as in year=2018/top.root.
        if any("=" in text and not Path(expand(text)[0]).exists() for text in texts):
            return files_by_class("--test", texts)
        return texts


@dataclass
class BatchJob:
    """What a long job on a batch farm needs."""

    resume: Annotated[
        bool, Option("--resume", help="Go on from the checkpoint in --out, if there is one.")
    ] = False
    slurm: Annotated[
        bool, Option("--slurm", help="Train together with the other tasks of this srun.")
    ] = False
    coordinator: Annotated[
        str | None, Option(metavar="HOST:PORT", help="Where process 0 listens for the others.")
    ] = None
    processes: Annotated[
        int | None, Option(metavar="N", min=1, help="How many train together.")
    ] = None
    process_id: Annotated[
        int | None, Option(metavar="I", min=0, help="Which of them this one is, from 0.")
    ] = None

    def hosts(self) -> "Hosts | None":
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


@dataclass
class JetReading:
    mapping: Annotated[
        Path | None,
        Option(metavar="FILE", help="Jets: a TOML file for a layout that is not recognised."),
    ] = None
    tree: Annotated[
        str | None, Option(metavar="NAME", help="Jets: the ROOT tree or HDF5 group, among several.")
    ] = None
    classes: Annotated[
        list[str] | None,
        Option("--class", metavar="NAME=GLOB", help="Jets: files of one class; repeatable."),
    ] = None
    label: Annotated[str | None, Option(metavar="COLUMN", help="Jets: the class label.")] = None
    target: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Jets: regress this instead; repeatable.")
    ] = None
    weight: Annotated[
        str | None, Option(metavar="COLUMN", help="Jets: the event weight, or `none`.")
    ] = None
    split_by: Annotated[
        str | None, Option(metavar="COLUMN", help="Jets: equal values stay in one split.")
    ] = None
    features: Annotated[
        str | None,
        Option(
            metavar="A,B,...",
            help="Jets: read only these extra features; pdg_id gives flow the codes.",
        ),
    ] = None
    collection: Annotated[
        str | None, Option(metavar="NAME", help="Jets in PFNano: FatJet (default) or Jet.")
    ] = None
    max_particles: Annotated[
        int | None, Option(metavar="N", help="Jets: keep only the N hardest particles.")
    ] = None
    bad_rows: BadRows = None

    def options(self) -> dict[str, Any]:
        """For `hepnets.jets.read`."""
        options = given(self)
        if self.mapping:
            options["mapping"] = str(self.mapping)
        if self.features is not None:
            options["features"] = [
                name.strip() for name in self.features.split(",") if name.strip()
            ]
        if self.classes:
            options["classes"] = files_by_class("--class", self.classes)
        return options
