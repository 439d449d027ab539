"""The commands that serve jets and muons alike."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import hepnets
from hepnets.cli.commands import new_app, show, show_comparison
from hepnets.cli.options import (
    Balance,
    Files,
    IgnoreRanges,
    JetReading,
    ModelSettings,
    Overwrite,
    Plugins,
    Quiet,
    RunFolder,
    Seed,
    Signal,
    listed,
    option,
)

app = new_app("Collider-physics neural networks, from data files to the trigger.")


@app.callback(invoke_without_command=True)
def _top(version: Annotated[bool, Option("--version", help="Print the version.")] = False) -> None:
    if version:
        print(f"hepnets {hepnets.__version__}")
        raise Exit


@app.command()
def demo(
    out: Annotated[Path, option("DIR", "The folder to write.")] = Path("hepnets-demo"),
    overwrite: Overwrite = False,
) -> None:
    """Train and report on shipped jets and simulated muons, offline."""
    from hepnets import workflows

    for table, report in workflows.demo(out, overwrite=overwrite):
        (show_comparison if table.header else show)(table, report)
        print(flush=True)


@app.command()
def inspect(
    file: Annotated[str, Argument(metavar="FILE")],
    *,
    columns: Annotated[
        str | None, option("PATTERN", "Jets: list the columns that match, such as 'FatJet_*'.")
    ] = None,
    reading: JetReading,
) -> None:
    """Show what a jet or muon file holds, and any bad values."""
    from hepnets import workflows

    for table in workflows.inspect(
        file, reading.options() | ({"columns": columns} if columns else {})
    ):
        show(table)
        print()


@app.command()
def evaluate(
    run: RunFolder,
    files: Files = None,
    *,
    out: Annotated[Path, option("DIR", "For metrics.json and report.html.")],
    signal: Signal = None,
    balance: Balance = None,
    zero_bias: Annotated[
        int | None,
        option("BUNCHES", "Muons: the rate in kHz, without truth, for so many colliding bunches."),
    ] = None,
    plugin: Plugins = None,
    ignore_ranges: IgnoreRanges = False,
    overwrite: Overwrite = False,
    reading: JetReading,
) -> None:
    """Judge a run on other labelled data, or a muon run on zero-bias events."""
    from hepnets import workflows

    chosen = {"signal": signal, "balance": balance}
    table = workflows.evaluate(
        run,
        files or [],
        out,
        reading=reading.options() | ({} if zero_bias is None else {"zero_bias": zero_bias}),
        settings={name: value for name, value in chosen.items() if value},
        ignore_ranges=ignore_ranges,
        overwrite=overwrite,
    )
    show(table, out / "report.html")


@app.command()
def predict(
    run: RunFolder,
    files: Files = None,
    *,
    out: Annotated[Path, option("FILE", "A .csv, .parquet or .root file.")],
    keep: Annotated[list[str] | None, option("A,B,...", "Columns to copy from the input.")] = None,
    per_event: Annotated[
        bool, Option("--per-event", help="One entry an event, with lists: a friend tree.")
    ] = False,
    plugin: Plugins = None,
    ignore_ranges: IgnoreRanges = False,
    overwrite: Overwrite = False,
    reading: JetReading,
) -> None:
    """Write a run's predictions, row for row. No labels are needed."""
    from hepnets import workflows

    options = {**reading.options(), "keep": listed(",".join(keep or []))}
    rows, columns = workflows.predict(
        run,
        files or [],
        out,
        reading=options,
        per_event=per_event,
        ignore_ranges=ignore_ranges,
        overwrite=overwrite,
    )
    print(f"Wrote {rows:,} rows of {', '.join(columns)} to {out}")


@app.command()
def quantize(
    run: RunFolder,
    files: Files = None,
    *,
    out: Annotated[Path, option("QRUN", "The run folder to write.")],
    max_luts: Annotated[
        int | None, option("N", "By default each student has its own budget.")
    ] = None,
    student: Annotated[
        str | None, option("NAME", "compact, gnn, pfn or efn; by default the run's own model.")
    ] = None,
    particles: Annotated[
        int | None, option("N", "Jets: the circuit sees the N hardest (default 16).")
    ] = None,
    plugin: Plugins = None,
    settings: ModelSettings,
    epochs: Annotated[
        int | None, option("N", "By default 400, or 200,000 steps if that is less.")
    ] = None,
    batch_size: Annotated[int | None, option("N", "By default 512.")] = None,
    max_minutes: Annotated[float | None, option("M", "Fit the training into this time.")] = None,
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


@app.command()
def export(
    run: RunFolder,
    *,
    to: Annotated[str, option("FORMAT", "onnx, or verilog or hls once quantized.")],
    out: Annotated[Path, option("PATH", "A .onnx file, or a folder for firmware.")],
    plugin: Plugins = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a run's model as checked ONNX, Verilog or HLS."""
    from hepnets import workflows

    show(workflows.export(run, to, out, overwrite=overwrite))
