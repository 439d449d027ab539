"""A run's model in the form that a trigger loads."""

from pathlib import Path

from hepnets.core.files import PathLike, check_output
from hepnets.errors import InputError, check_choice
from hepnets.export import firmware, require_onnx, to_onnx
from hepnets.export.firmware.convertible import why_not
from hepnets.export.onnx import vectors_path
from hepnets.reporting.content import Table
from hepnets.training.folds import Folds
from hepnets.training.protocols import Predictor
from hepnets.workflows.run import open_run

FORMATS = ("onnx", *firmware.TARGETS)


def export(run: PathLike, to: str, out: PathLike, *, overwrite: bool = False) -> Table:
    """Write a checked `.onnx` file, or for a quantized run a 'verilog' or 'hls' project folder."""
    check_choice("format", to := to.lower(), FORMATS)
    if to == "onnx":
        require_onnx()
        if Path(out).suffix.lower() != ".onnx":
            raise InputError(f"{out}: the name must end in .onnx")
        return _as_onnx(open_run(run).predictor, Path(out), overwrite)
    firmware.require_extra()
    from hepnets.export.firmware.project import write_project
    from hepnets.export.firmware.student import Student

    opened = open_run(run)
    if not isinstance(opened.predictor, Student):
        raise InputError(
            f"{run} cannot be converted: {why_not(opened.predictor)}; "
            "make a fixed-point run from it with `hepnets quantize`"
        )
    return write_project(opened.predictor, opened.record, to, Path(out), overwrite)


def _as_onnx(predictor: Predictor, out: Path, overwrite: bool) -> Table:
    """Each fold's model has a file of its own, such as `NAME_fold0.onnx`."""
    models, notes = {out: predictor}, []
    if isinstance(predictor, Folds):
        models = {out.with_stem(f"{out.stem}_fold{k}"): m for k, m in enumerate(predictor.members)}
        notes = [predictor.rule]
    for path in (*models, *map(vectors_path, models)):
        check_output(path, overwrite)
    rows = [row for path, model in models.items() for row in to_onnx(model, path).rows]
    return Table("", [], rows, notes)
