"""The commands that serve jets and muons alike."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import hepnets
from hepnets.cli.commands import new_app, show, show_comparison, with_groups
from hepnets.cli.options import (
    Balance,
    BatchJob,
    Files,
    IgnoreRanges,
    JetReading,
    Overwrite,
    Plugins,
    RunFolder,
    Signal,
    Training,
    model_names,
)

app = new_app("Collider-physics neural networks, from data files to the trigger.")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"hepnets {hepnets.__version__}")
        raise Exit


@app.callback()
def _top(
    version: Annotated[
        bool, Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command()
def demo(
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write.")] = Path("hepnets-demo"),
    overwrite: Overwrite = False,
) -> None:
    """Train and report on shipped jets and simulated muons, offline."""
    from hepnets import workflows

    for table, report in workflows.demo(out, overwrite=overwrite):
        (show_comparison if table.header else show)(table, report)
        print(flush=True)


@app.command()
@with_groups
def inspect(file: Annotated[Path, Argument(metavar="FILE")], reading: JetReading) -> None:
    """Show what a jet or muon file holds, and any bad values."""
    from hepnets import workflows

    for table in workflows.inspect(file, reading.options()):
        show(table)
        print()


@app.command()
@with_groups
def evaluate(
    run: RunFolder,
    files: Files = None,
    *,
    out: Annotated[Path, Option(metavar="DIR", help="For metrics.json and report.html.")],
    signal: Signal = None,
    balance: Balance = None,
    plugin: Plugins = None,
    ignore_ranges: IgnoreRanges = False,
    overwrite: Overwrite = False,
    reading: JetReading,
) -> None:
    """Judge a run on other labelled data."""
    from hepnets import workflows

    chosen = {"signal": signal, "balance": balance}
    table = workflows.evaluate(
        run,
        files or [],
        out,
        reading=reading.options(),
        settings={name: value for name, value in chosen.items() if value},
        ignore_ranges=ignore_ranges,
        overwrite=overwrite,
    )
    show(table, out / "report.html")


@app.command()
@with_groups
def predict(
    run: RunFolder,
    files: Files = None,
    *,
    out: Annotated[Path, Option(metavar="FILE", help="A .csv, .parquet or .root file.")],
    keep: Annotated[
        list[str] | None, Option(metavar="A,B,...", help="Columns to copy from the input.")
    ] = None,
    plugin: Plugins = None,
    ignore_ranges: IgnoreRanges = False,
    overwrite: Overwrite = False,
    reading: JetReading,
) -> None:
    """Write a run's predictions, row for row. No labels are needed."""
    from hepnets import workflows

    options = {**reading.options(), "keep": [n for text in keep or [] for n in text.split(",")]}
    rows, columns = workflows.predict(
        run, files or [], out, reading=options, ignore_ranges=ignore_ranges, overwrite=overwrite
    )
    print(f"Wrote {rows:,} rows of {', '.join(columns)} to {out}")


def train_and_show(
    task: str, files: list[Path] | None, out: Path, training: Training, job: BatchJob, **more: Any
) -> None:
    from hepnets import workflows
    from hepnets.workflows.folders import CHECKPOINT

    hosts = job.hosts()
    more |= {"resume": job.resume, "hosts": hosts}
    try:
        run = workflows.train(task, files or [], out, **training.arguments(), **more)
    except KeyboardInterrupt:
        if (out / CHECKPOINT).exists():
            print("Interrupted. The same command with --resume goes on.", file=sys.stderr)
        raise
    if hosts is None or hosts.process_id == 0:
        show(run.headline, out / "report.html")


def compare_and_show(
    task: str,
    files: list[Path] | None,
    out: Path,
    models: list[str] | None,
    training: Training,
    **more: Any,
) -> None:
    from hepnets import workflows

    names = model_names(models)
    table = workflows.compare(task, files or [], out, models=names, **training.arguments(), **more)
    show_comparison(table, out / "report.html")
