"""A tour that needs no files and no network."""

from collections.abc import Iterator
from pathlib import Path

from hepnets.core.files import PathLike
from hepnets.reporting.content import Table
from hepnets.training.protocols import TrainingOptions
from hepnets.workflows.comparison import compare
from hepnets.workflows.run import REPORT
from hepnets.workflows.samples import Division
from hepnets.workflows.training import train

_TRACKS = 300_000


def demo(
    out: PathLike, *, overwrite: bool = False, progress: bool = True
) -> Iterator[tuple[Table, Path]]:
    """Tag the shipped Pythia jets, then compare muon models on simulated tracks.

    Yields the main figures and the report of each part as it finishes.
    """
    from hepnets import jets, muons

    folder = Path(out)
    options, division = TrainingOptions(progress=progress), Division(test_fraction=0.25)
    run = train(
        "jets",
        jets.DEMO_SAMPLE,
        folder / "jets",
        options=options,
        division=division,
        overwrite=overwrite,
    )
    yield run.headline, run.folder / REPORT

    tracks = folder / "muons" / "simulated_tracks.npz"
    muons.simulate_to_file(tracks, _TRACKS, seed=0)
    models = ["compact", "bdt", "gnn:epochs=5"]
    table = compare(
        "muons",
        tracks,
        tracks.parent,
        models=models,
        options=options,
        division=division,
        overwrite=overwrite,
    )
    yield table, tracks.parent / REPORT
