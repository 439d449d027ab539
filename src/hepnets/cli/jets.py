"""`hepnets jets ...`"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

from hepnets.cli.commands import new_app, with_groups
from hepnets.cli.common import compare_and_show, train_and_show
from hepnets.cli.options import (
    Balance,
    BatchJob,
    Files,
    JetReading,
    Models,
    ModelSettings,
    Overwrite,
    Plugins,
    Seed,
    Signal,
    Training,
)
from hepnets.core.files import check_output

app = new_app("Classify or regress jets.")


@dataclass
class Settings(ModelSettings):
    reweight_pt: Annotated[
        bool | None, Option("--reweight-pt", help="Train with one pT spectrum for all classes.")
    ] = None
    balance: Balance = None
    signal: Signal = None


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
            help="flow (the default), flow-safe, pfn, pfn-id, efn, cnn, dnn, linear or a plugin's.",
        ),
    ] = None,
    plugin: Plugins = None,
    settings: Settings,
    training: Training,
    job: BatchJob,
    reading: JetReading,
) -> None:
    """Train a tagger and judge it on held-out jets."""
    more = {"settings": settings.values(), "reading": reading.options()}
    train_and_show("jets", files, out, training, job, model=model, **more)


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
    reading: JetReading,
) -> None:
    """Train several taggers on one split. Run it again to resume."""
    more = {"settings": settings.values(), "reading": reading.options()}
    compare_and_show("jets", files, out, models, training, **more)


@app.command()
def generate(
    jets: Annotated[int, Option(metavar="N", help="How many, half of each class.")],
    out: Annotated[Path, Option(metavar="FILE", help="An .npz file in EnergyFlow's layout.")],
    process: Annotated[
        str, Option(metavar="NAME", help="qg (quarks and gluons) or top (tops and QCD).")
    ] = "qg",
    seed: Seed = 0,
    workers: Annotated[
        int | None, Option(metavar="N", min=1, help="By default, all cores.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Simulate jets with Pythia and FastJet (the `pythia` extra)."""
    from hepnets.jets import generate

    check_output(out, overwrite)
    made = generate(process=process, jets=jets, seed=seed, out=out, workers=workers)
    print(f"Wrote {len(made):,} jets to {out}")
