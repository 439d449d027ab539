"""`hepnets muons ...`"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

from hepnets.cli.commands import new_app, with_groups
from hepnets.cli.common import compare_and_show, train_and_show
from hepnets.cli.options import (
    BadRows,
    BatchJob,
    Files,
    Models,
    ModelSettings,
    Overwrite,
    Plugins,
    Seed,
    Training,
)
from hepnets.core.files import check_output

app = new_app("Estimate muon pT from endcap trigger hits.")


@dataclass
class Settings(ModelSettings):
    slots: Annotated[
        str | None, Option(metavar="NAME", help="compact: csc (the default) or all.")
    ] = None
    target: Annotated[
        str | None,
        Option(metavar="NAME", help="The study's networks: pt (the default) or inverse-pt."),
    ] = None
    phi: Annotated[
        str | None,
        Option(metavar="NAME", help="The study's networks: relative (the default) or absolute."),
    ] = None
    conv: Annotated[
        str | None,
        Option(
            metavar="NAME", help="Graph networks: mpl (the default), gatv2, supergat or egconv."
        ),
    ] = None
    edges: Annotated[
        str | None,
        Option(metavar="GRAPH", help="Graph networks: another graph, such as '0-1 1-2 2>3'."),
    ] = None
    pt_weight: Annotated[
        float | None, Option(metavar="W", help="Two heads: the weight of the pT loss.")
    ] = None
    inverse_pt_weight: Annotated[
        float | None, Option(metavar="W", help="Two heads: the weight of the 1/pT loss.")
    ] = None
    learning_rate: Annotated[
        float | None, Option(metavar="RATE", help="By default each network has its own.")
    ] = None


@app.command()
@with_groups
def train(
    files: Files = None,
    *,
    out: Annotated[Path, Option(metavar="RUN", help="The run folder to write.")],
    model: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="compact (the default), bdt, fcnn, cnn, gnn, gnn-features, gnn-multitask, "
            "fusion-features, fusion-decision or a plugin's.",
        ),
    ] = None,
    plugin: Plugins = None,
    settings: Settings,
    training: Training,
    job: BatchJob,
    bad_rows: BadRows = None,
) -> None:
    """Train a pT estimator and judge it on held-out tracks."""
    more = {"settings": settings.values(), "reading": {"bad_rows": bad_rows}}
    train_and_show("muons", files, out, training, job, model=model, **more)


@app.command()
@with_groups
def compare(
    files: Files = None,
    *,
    out: Annotated[Path, Option(metavar="DIR", help="For the runs and their report.")],
    models: Models = None,
    plugin: Plugins = None,
    settings: Settings,
    training: Training,
    bad_rows: BadRows = None,
) -> None:
    """Train several estimators on one split. Run it again to resume."""
    more = {"settings": settings.values(), "reading": {"bad_rows": bad_rows}}
    compare_and_show("muons", files, out, models, training, **more)


@app.command()
def simulate(
    tracks: Annotated[int, Option(metavar="N", help="How many to write.")],
    out: Annotated[
        Path, Option(metavar="FILE", help="The raw format (.npz) or the table (.csv, .parquet).")
    ],
    seed: Seed = 0,
    pt_range: Annotated[
        tuple[float, float], Option(metavar="LO HI", help="In GeV; the gun is flat in q/pT.")
    ] = (2.0, 7000.0),
    overwrite: Overwrite = False,
) -> None:
    """Simulate muon tracks in the CMS endcap."""
    from hepnets.muons import simulate_to_file

    check_output(out, overwrite)
    print(simulate_to_file(out, tracks, seed=seed, pt_range=pt_range))
