"""Any public function of hepnets."""

from collections.abc import Callable
from importlib import import_module
from pkgutil import resolve_name
from typing import Any

Job = Callable[[], object]


def call(function: str, **arguments: Any) -> Job:
    found = resolve_name(f"hepnets.{function}")
    return lambda: found(**arguments)


def workflow(function: str, epochs: int | None = None, **arguments: Any) -> Job:
    """The imports are left out of the time: the command line's rows show what they add."""
    workflows = import_module("hepnets.workflows")
    for module in ("hepnets.jets.taggers", "hepnets.muons.models", "hepnets.reporting.style"):
        import_module(module)
    if epochs:
        arguments["options"] = workflows.TrainingOptions(epochs=epochs)
    return call(function, **arguments)
