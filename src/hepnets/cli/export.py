"""The command that takes a run to production."""

from pathlib import Path
from typing import Annotated

from typer import Option

from hepnets.cli.commands import show
from hepnets.cli.options import Overwrite, Plugins, RunFolder


def export(
    run: RunFolder,
    *,
    to: Annotated[str, Option(metavar="FORMAT", help="onnx, or verilog or hls once quantized.")],
    out: Annotated[Path, Option(metavar="PATH", help="A .onnx file, or a folder for firmware.")],
    plugin: Plugins = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a run's model as checked ONNX, Verilog or HLS."""
    from hepnets import workflows

    show(workflows.export(run, to, out, overwrite=overwrite))
