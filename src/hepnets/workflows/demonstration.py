"""A tour that needs no files and no network."""

from collections.abc import Iterator
from pathlib import Path

from hepnets.core.files import Json, PathLike
from hepnets.core.plugins import TASKS
from hepnets.reporting.content import Table
from hepnets.training.protocols import TrainingOptions
from hepnets.workflows.comparison import compare
from hepnets.workflows.run import REPORT
from hepnets.workflows.samples import Division
from hepnets.workflows.tasks import find_task
from hepnets.workflows.training import train


def demo(
    out: PathLike, *, overwrite: bool = False, progress: bool = True
) -> Iterator[tuple[Table, Path]]:
    """Tag the shipped Pythia jets, then compare muon models on simulated tracks.

    Yields the main figures and the report of each part as it finishes.
    """
    shared: Json = {
        "options": TrainingOptions(progress=progress),
        "division": Division(test_fraction=0.25),
        "overwrite": overwrite,
    }
    for task in TASKS:
        folder = Path(out) / task
        file, models = find_task(task).demonstration(folder)
        if len(models) == 1:
            table = train(task, file, folder, model=models[0], **shared).headline
        else:
            table = compare(task, file, folder, models=models, **shared)
        yield table, folder / REPORT
