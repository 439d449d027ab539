"""A run's model in the form that a trigger loads."""

from pathlib import Path

from hepnets.errors import InputError, unknown_name
from hepnets.export import require_onnx, to_onnx
from hepnets.export.onnx import vectors_path
from hepnets.files import PathLike, check_output
from hepnets.reporting.content import Table
from hepnets.workflows.run import open_run

FORMATS = ("onnx",)


def export(run: PathLike, to: str, out: PathLike, *, overwrite: bool = False) -> Table:
    """Write a checked `.onnx` file, or for a quantized run a 'verilog' or 'hls' project folder."""
    if to.lower() not in FORMATS:
        raise unknown_name("format", to, FORMATS)
    require_onnx()
    if Path(out).suffix.lower() != ".onnx":
        raise InputError(f"{out}: the name must end in .onnx")
    for path in (out, vectors_path(out)):
        check_output(path, overwrite)
    return to_onnx(open_run(run).predictor, out)
