"""Options that several commands take."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from hepnets.core.plugins import load_plugin
from hepnets.errors import InputError


def option(metavar: str, help: str, *flags: str, **more: Any) -> Any:
    """An option that takes a value, which the help shows as `metavar`."""
    return Option(*flags, metavar=metavar, help=help, **more)


Files = Annotated[
    list[Path] | None,
    Argument(metavar="FILES", help="Files, patterns or Parquet folders, in order."),
]
RunFolder = Annotated[Path, Argument(metavar="RUN", help="A folder made by `train`.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace what is already at --out.")]
Seed = Annotated[int, option("N", "The same seed gives the same result.", min=0)]
Quiet = Annotated[bool, Option("--quiet", help="Show no progress bar.")]
IgnoreRanges = Annotated[
    bool, Option("--ignore-ranges", help="Go on with inputs that seem to be in other units.")
]
Signal = Annotated[str | None, option("CLASS", "Jets: the class that is the signal.")]
Balance = Annotated[
    str | None,
    option(
        "CHOICE", "Jets: classes (the default) gives each the same total weight; none does not."
    ),
]


def given(group: Any) -> dict[str, Any]:
    """The options of a group that the user set."""
    return {name: value for name, value in asdict(group).items() if value is not None}


def files_by_class(flag: str, texts: list[str]) -> dict[str, list[str]]:
    classes: dict[str, list[str]] = {}
    for text in texts:
        name, _, pattern = text.partition("=")
        if not (name and pattern):
            raise InputError(f"{flag} {text} should read NAME=FILE, as in top='top_*.root'")
        classes.setdefault(name, []).append(pattern)
    return classes


def _load_plugins(plugins: list[str] | None) -> None:
    for plugin in plugins or ():
        load_plugin(plugin)


Plugins = Annotated[
    list[str] | None,
    option(
        "FILE_OR_MODULE",
        "Python code that defines models of your own; repeatable.",
        callback=_load_plugins,
    ),
]


@dataclass
class ModelSettings:
    """Each task adds options for the settings that are changed most."""

    assignments: Annotated[
        list[str] | None, option("NAME=VALUE", "Any setting of the model; repeatable.", "--set")
    ] = None

    def values(self) -> dict[str, Any]:
        from hepnets.workflows.jobs import parse_settings

        named = given(self)
        return {**parse_settings(named.pop("assignments", ())), **named}


@dataclass
class Reading:
    bad_rows: Annotated[
        str | None, option("CHOICE", "error (the default), or skip and count rows with bad values.")
    ] = None

    def options(self) -> dict[str, Any]:
        """For the task's `read`."""
        return given(self)


@dataclass
class JetReading(Reading):
    mapping: Annotated[
        Path | None, option("FILE", "Jets: a TOML file for a layout that is not recognised.")
    ] = None
    tree: Annotated[
        str | None, option("NAME", "Jets: the ROOT tree or HDF5 group, among several.")
    ] = None
    classes: Annotated[
        list[str] | None, option("NAME=GLOB", "Jets: files of one class; repeatable.", "--class")
    ] = None
    label: Annotated[str | None, option("COLUMN", "Jets: the class label.")] = None
    target: Annotated[
        list[str] | None, option("COLUMN", "Jets: regress this instead; repeatable.")
    ] = None
    weight: Annotated[str | None, option("COLUMN", "Jets: the event weight, or `none`.")] = None
    split_by: Annotated[str | None, option("COLUMN", "Jets: equal values share a split.")] = None
    features: Annotated[
        str | None,
        option("A,B,...", "Jets: read only these extra features; pdg_id gives flow the codes."),
    ] = None
    collection: Annotated[
        str | None, option("NAME", "Jets in PFNano: FatJet (default) or Jet.")
    ] = None
    max_particles: Annotated[
        int | None, option("N", "Jets: keep only the N hardest particles.")
    ] = None

    def options(self) -> dict[str, Any]:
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
