"""The physics tasks, by the names that run folders record."""

from functools import cache
from importlib import import_module

from hepnets.core.errors import check_choice
from hepnets.core.plugins import TASKS
from hepnets.training.protocols import Task


@cache
def find_task(name: str) -> Task:
    check_choice("task", name, TASKS)
    return import_module(f"hepnets.{name}.task")
