"""The physics tasks, by the names that run folders record or by a file's content."""

from functools import cache
from importlib import import_module

from hepnets.core.files import Json, PathLike
from hepnets.core.patterns import expand
from hepnets.core.plugins import TASKS
from hepnets.errors import check_choice
from hepnets.reporting.content import Table
from hepnets.training.protocols import Task


@cache
def find_task(name: str) -> Task:
    check_choice("task", name, TASKS)
    return import_module(f"hepnets.{name}.task")


def inspect(file: PathLike, reading: Json | None = None) -> list[Table]:
    """What was recognised in a jet or muon file, with its counts, ranges and bad values.

    For an unknown layout, its branches and a mapping to start from.
    """
    tasks = [find_task(name) for name in TASKS]
    # The first task also takes the unknown layouts, for which it suggests a mapping.
    task = next((task for task in tasks if task.recognises(expand(file)[0])), tasks[0])
    return task.describe(file, **reading or {})
