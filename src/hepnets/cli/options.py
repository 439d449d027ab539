"""Options that several commands take."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from hepnets.core.plugins import load_plugin
from hepnets.errors import InputError


def option(metavar: str, help: str, *flags: str, **more: Any) -> Any:
    """An option that takes a value, which the help shows as `metavar`."""
    return Option(*flags, metavar=metavar, help=help, **more)


Files = Annotated[
    list[str] | None,
    Argument(metavar="FILES", help="Files, URLs, patterns or Parquet folders, in order."),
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


def listed(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _cross_sections(texts: list[str]) -> dict[str, float]:
    found: dict[str, float] = {}
    for text in texts if texts != ["none"] else ():
        pattern, _, number = text.rpartition("=")
        if pattern in found:
            raise InputError(f"--cross-section names {pattern} twice")
        try:
            found[pattern] = float(number if pattern else "")
        except ValueError:
            raise InputError(
                f"--cross-section {text} should read GLOB=PB, as in 'tt_*.root'=832"
            ) from None
    return found


def _over_those_of_the_config(context: Context, cuts: list[str] | None) -> list[str] | None:
    if not (earlier := (context.default_map or {}).get("select")):
        return cuts
    from hepnets.jets.readers.selection import overlaid

    return overlaid(earlier, cuts or ())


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
        list[str] | None,
        option("NAME=VALUE", "Any setting of the model; repeatable.", "--set"),
    ] = None
    # Those of a --config file, which an option overrides one by one.
    file_settings: Annotated[list[str] | None, Option(hidden=True)] = None

    def values(self) -> dict[str, Any]:
        from hepnets.workflows.jobs import parse_settings

        named = given(self)
        from_file, typed = (
            parse_settings(named.pop(n, ())) for n in ("file_settings", "assignments")
        )
        return from_file | named | typed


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
        Any,  # a --config file may hold the mapping itself
        option(
            "FILE",
            "Jets: a TOML file that names columns, or adds to a known layout.",
            parser=lambda given: given,
        ),
    ] = None
    tree: Annotated[
        str | None, option("NAME", "Jets: the ROOT tree or HDF5 group, among several.")
    ] = None
    classes: Annotated[
        list[str] | None, option("NAME=GLOB", "Jets: files of one class; repeatable.", "--class")
    ] = None
    select: Annotated[
        list[str] | None,
        option(
            "CUTS",
            "Jets: such as 'pt > 300 and abs(eta) < 2.4', or 'CLASS: cuts'; repeatable.",
            callback=_over_those_of_the_config,
        ),
    ] = None
    cross_sections: Annotated[
        list[str] | None,
        option("GLOB=PB", "Jets: normalise these files together; repeatable.", "--cross-section"),
    ] = None
    label: Annotated[
        str | None, option("COLUMN", "Jets: the class label, or its one-hot columns A,B,…")
    ] = None
    target: Annotated[list[str] | None, option("COLUMN", "Jets: regress this; repeatable.")] = None
    weight: Annotated[str | None, option("COLUMN", "Jets: the event weight, or `none`.")] = None
    split_by: Annotated[str | None, option("COLUMN", "Jets: equal values share a split.")] = None
    features: Annotated[
        str | None,
        option("A,B,...", "Jets: read only these extra features; pdg_id gives flow the codes."),
    ] = None
    spectators: Annotated[
        str | None,
        option("A,B,...", "Jets: columns in which to show how a cut sculpts the background."),
    ] = None
    collection: Annotated[
        str | None, option("NAME", "Jets: which of NanoAOD, PFNano or Delphes, such as FatJet.")
    ] = None
    max_particles: Annotated[
        int | None, option("N", "Jets: keep only the N hardest particles.")
    ] = None

    def options(self) -> dict[str, Any]:
        options = given(self)
        for name in options.keys() & {"features", "spectators"}:
            options[name] = listed(options[name])
        if "," in (self.label or ""):
            options["label"] = listed(options["label"])
        if self.cross_sections:
            options["cross_sections"] = _cross_sections(self.cross_sections)
        if self.classes:
            options["classes"] = files_by_class("--class", self.classes)
        return options
