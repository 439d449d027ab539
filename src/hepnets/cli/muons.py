"""`hepnets muons ...`"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from hepnets.cli.commands import new_app, show
from hepnets.cli.options import (
    Files,
    ModelSettings,
    Overwrite,
    Plugins,
    Reading,
    RunFolder,
    Seed,
    option,
)
from hepnets.cli.training import add_commands
from hepnets.core.files import check_output

app = new_app("Estimate muon pT from endcap trigger hits.")


@dataclass
class Settings(ModelSettings):
    slots: Annotated[str | None, option("NAME", "compact: csc (the default) or all.")] = None
    target: Annotated[
        str | None, option("NAME", "The study's networks: pt (the default) or inverse-pt.")
    ] = None
    phi: Annotated[
        str | None, option("NAME", "The study's networks: relative (the default) or absolute.")
    ] = None
    conv: Annotated[
        str | None, option("NAME", "Graph networks: mpl (the default), gatv2, supergat or egconv.")
    ] = None
    edges: Annotated[
        str | None, option("GRAPH", "Graph networks: another graph, such as '0-1 1-2 2>3'.")
    ] = None
    pt_weight: Annotated[float | None, option("W", "Two heads: the weight of the pT loss.")] = None
    inverse_pt_weight: Annotated[
        float | None, option("W", "Two heads: the weight of the 1/pT loss.")
    ] = None
    learning_rate: Annotated[
        float | None, option("RATE", "By default each network has its own.")
    ] = None


_MODELS = (
    "compact (the default), bdt, fcnn, cnn, gnn, gnn-features, gnn-multitask, fusion-features, "
    "fusion-decision"
)
add_commands(app, "muons", _MODELS, Settings, Reading)


@app.command()
def simulate(
    tracks: Annotated[int, option("N", "How many to write.")],
    out: Annotated[Path, option("FILE", "The raw format (.npz) or the table (.csv, .parquet).")],
    seed: Seed = 0,
    detector: Annotated[
        str, option("NAME", "ideal, in the study's words; or run2, rough and in the trigger's.")
    ] = "ideal",
    pt_range: Annotated[
        tuple[float, float] | None,
        option("LO HI", "In GeV, flat in q/pT. By default up to 7000, from 2 (ideal) or 1 (run2)."),
    ] = None,
    dxy_range: Annotated[
        tuple[float, float] | None,
        option("LO HI", "Displaced muons: in cm from the beam, flat, and on either side of it."),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Simulate muon tracks in the CMS endcap."""
    from hepnets.muons import simulate_to_file

    check_output(out, overwrite)
    print(simulate_to_file(out, tracks, seed, pt_range, detector=detector, dxy_range=dxy_range))


@app.command()
def align(
    run: RunFolder,
    files: Files = None,
    *,
    out: Annotated[Path, option("RUN2", "The run folder to write.")],
    plugin: Plugins = None,
    overwrite: Overwrite = False,
    reading: Reading,
) -> None:
    """Fit the chambers' offsets to matched muons, and store them in a run's model."""
    from hepnets import workflows
    from hepnets.muons.alignment.report import offsets_table

    aligned = workflows.align(run, files or [], out, reading=reading.options(), overwrite=overwrite)
    show(offsets_table(aligned.record["alignment"]))
    print()
    show(aligned.headline, out / "report.html")
