"""Progress, shown on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hepnets.training import cluster

Show = Callable[[float | None, str], None]

_SECONDS_BETWEEN_LINES = 60


@contextmanager
def progress_bar(label: str, visible: bool) -> Iterator[Show]:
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
        logged = time.monotonic()

        def show(done: float | None, status: str) -> None:
            nonlocal logged
            bar.update(task, completed=done, total=done and 1, status=status)
            # A batch job's log would show the bar only at the end.
            if (
                done
                and not bar.console.is_terminal
                and time.monotonic() - logged > _SECONDS_BETWEEN_LINES
            ):
                print(f"{label}: {done:.0%}, {status}", file=sys.stderr, flush=True)
                logged = time.monotonic()

        yield show
