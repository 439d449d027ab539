"""A run's model in the form that a trigger loads."""

from pathlib import Path

from hepnets.core.errors import InputError, unknown_name
from hepnets.core.files import PathLike, check_output
from hepnets.export import firmware, require_onnx, to_onnx
from hepnets.export.onnx import vectors_path
from hepnets.reporting.content import Table
from hepnets.workflows.run import open_run

FORMATS = ("onnx", *firmware.TARGETS)


def export(run: PathLike, to: str, out: PathLike, *, overwrite: bool = False) -> Table:
    """Write a checked `.onnx` file, or for a quantized run a 'verilog' or 'hls' project folder."""
    if to.lower() not in FORMATS:
        raise unknown_name("format", to, FORMATS)
    if to.lower() in firmware.TARGETS:
        return firmware.write_project(open_run(run), to.lower(), out, overwrite)
    require_onnx()
    if Path(out).suffix.lower() != ".onnx":
        raise InputError(f"{out}: the name must end in .onnx")
    for path in (out, vectors_path(out)):
        check_output(path, overwrite)
    predictor = open_run(run).predictor
    if predictor.kind == firmware.KIND:
        raise InputError(
            f"{run} is fixed-point; export it to verilog or hls, or its teacher to onnx"
        )
    return to_onnx(predictor, out)
