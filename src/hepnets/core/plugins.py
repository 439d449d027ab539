"""Importing the modules in which users define their models. Nothing in a run can ask for one."""

import sys
import warnings
from functools import cache
from importlib import import_module, metadata, util
from pathlib import Path

from hepnets.core.files import PathLike, require_file
from hepnets.errors import InputError

TASKS = ("jets", "muons")  # the packages that have a module `task`
ENTRY_POINTS = "hepnets.models"


def load_plugin(plugin: PathLike) -> None:
    """Run a Python file, or import a module by name, so that its models are defined."""
    if not all(map(str.isidentifier, str(plugin).split("."))) or Path(plugin).suffix == ".py":
        _run_file(Path(plugin))
        return
    try:
        import_module(str(plugin))
    except ModuleNotFoundError as error:
        raise InputError(f"the plugin {plugin} is no .py file, and as a module: {error}") from error


def _run_file(path: Path) -> None:
    require_file(path)
    spec = util.spec_from_file_location(path.stem, path)
    if spec is None or spec.loader is None:
        raise InputError(f"the plugin {path} is no .py file")
    module = util.module_from_spec(spec)
    sys.modules.setdefault(path.stem, module)  # where pickle and dataclasses look for it
    sys.path.append(folder := str(path.parent))  # it may import the files beside it
    try:
        spec.loader.exec_module(module)
    finally:
        sys.path.remove(folder)


@cache
def load_installed_plugins() -> None:
    """Import every package's entry point. A broken one must not stop the other models."""
    for entry in metadata.entry_points(group=ENTRY_POINTS):
        try:
            entry.load()
        except Exception as error:
            warnings.warn(f"the installed plugin {entry.value} failed: {error!r}", stacklevel=2)
