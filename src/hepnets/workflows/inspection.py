"""A look inside a data file."""

from hepnets.core.files import Json, PathLike
from hepnets.core.patterns import expand
from hepnets.reporting.content import Table
from hepnets.workflows.tasks import TASKS, find_task


def inspect(file: PathLike, reading: Json | None = None) -> list[Table]:
    """What was recognised in a jet or muon file, with its counts, ranges and bad values.

    For an unknown layout, its branches and a mapping to start from.
    """
    tasks = [find_task(name) for name in TASKS]
    # Jets come first, and also take the unknown layouts: only they can be mapped.
    task = next((task for task in tasks if task.recognises(expand(file)[0])), tasks[0])
    return task.describe(file, reading or {})
