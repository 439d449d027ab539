"""The command that trains a fixed-point student."""

from pathlib import Path
from typing import Annotated

from typer import Option

from hepnets.cli.commands import show, with_groups
from hepnets.cli.options import (
    Files,
    JetReading,
    ModelSettings,
    Overwrite,
    Plugins,
    Quiet,
    RunFolder,
    Seed,
)


@with_groups
def quantize(
    run: RunFolder,
    files: Files = None,
    *,
    out: Annotated[Path, Option(metavar="QRUN", help="The run folder to write.")],
    max_luts: Annotated[
        int | None, Option(metavar="N", help="By default each student has its own budget.")
    ] = None,
    student: Annotated[
        str | None,
        Option(metavar="NAME", help="compact, gnn, pfn or efn; by default the run's own model."),
    ] = None,
    particles: Annotated[
        int | None, Option(metavar="N", help="Jets: the circuit sees the N hardest (default 16).")
    ] = None,
    plugin: Plugins = None,
    settings: ModelSettings,
    epochs: Annotated[
        int | None, Option(metavar="N", help="By default 400, or 200,000 steps if that is less.")
    ] = None,
    batch_size: Annotated[int | None, Option(metavar="N", help="By default 512.")] = None,
    max_minutes: Annotated[
        float | None, Option(metavar="M", help="Fit the training into this time.")
    ] = None,
    seed: Seed = 0,
    quiet: Quiet = False,
    overwrite: Overwrite = False,
    reading: JetReading,
) -> None:
    """Train a fixed-point student of a run, for firmware."""
    from hepnets import workflows
    from hepnets.export.firmware.report import size_table

    quantized = workflows.quantize(
        run,
        files or [],
        out,
        max_luts=max_luts,
        student=student,
        settings=settings.values() | ({} if particles is None else {"particles": particles}),
        reading=reading.options(),
        options=workflows.TrainingOptions(
            epochs, batch_size, max_minutes, seed, progress=not quiet
        ),
        overwrite=overwrite,
    )
    show(quantized.headline)
    print()
    show(size_table(quantized.record["firmware"]), out / "report.html")
