"""The physics tasks, by the names that run folders record."""

from importlib import import_module

from hepnets.core.errors import unknown_name
from hepnets.training.protocols import Task

TASKS = ("jets", "muons")


def find_task(name: str) -> Task:
    if name not in TASKS:
        raise unknown_name("task", name, TASKS)
    return import_module(f"hepnets.{name}.task").TASK
