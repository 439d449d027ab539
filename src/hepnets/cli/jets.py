"""`hepnets jets ...`"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

from hepnets.cli.commands import new_app
from hepnets.cli.options import Balance, JetReading, ModelSettings, Overwrite, Seed, Signal, option
from hepnets.cli.training import add_commands
from hepnets.core.files import check_output

app = new_app("Classify or regress jets.")


@dataclass
class Settings(ModelSettings):
    reweight_pt: Annotated[
        bool | None, Option("--reweight-pt", help="Train with one pT spectrum for all classes.")
    ] = None
    decorrelate: Annotated[
        str | None, option("A,B", "Make the background's score independent of these columns.")
    ] = None
    balance: Balance = None
    signal: Signal = None


_MODELS = "flow (the default), flow-safe, pfn, pfn-id, efn, cnn, dnn, linear"
add_commands(app, "jets", _MODELS, Settings, JetReading)


@app.command()
def generate(
    jets: Annotated[int, option("N", "How many, half of each class.")],
    out: Annotated[Path, option("FILE", "An .npz file in EnergyFlow's layout.")],
    process: Annotated[str, option("NAME", "qg (quarks and gluons) or top (tops and QCD).")] = "qg",
    seed: Seed = 0,
    workers: Annotated[int | None, option("N", "By default, all cores.", min=1)] = None,
    overwrite: Overwrite = False,
) -> None:
    """Simulate jets with Pythia and FastJet (the `pythia` extra)."""
    from hepnets.jets import generate

    check_output(out, overwrite)
    made = generate(process=process, jets=jets, seed=seed, out=out, workers=workers)
    print(f"Wrote {len(made):,} jets to {out}")
