"""Progress, shown on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hepnets.training import cluster


@contextmanager
def progress_bar(label: str, visible: bool) -> Iterator[Callable[[float | None, str], None]]:
    """Yields a function that takes the share that is done, if known, and words on the state."""
    if not (visible and cluster.is_leader()):
        yield lambda done, status: None
        return
    from rich.console import Console  # slow to import
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[status]}", markup=False),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        refresh_per_second=2,
    ) as bar:
        task = bar.add_task(label, total=None, status="starting")
        yield lambda done, status: bar.update(task, completed=done, total=done and 1, status=status)
