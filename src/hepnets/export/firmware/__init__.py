"""Fixed-point students of trained runs, and their Verilog and HLS projects.

This module imports without the `fpga` extra; most of those beside it do not.
"""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from hepnets.core.errors import InputError, unknown_name
from hepnets.core.files import PathLike
from hepnets.export.firmware.convertible import why_not
from hepnets.reporting.content import Table

if TYPE_CHECKING:
    from hepnets.export.firmware.student import Student
    from hepnets.workflows.run import Run

KIND = "fixed-point"  # of the predictor, in `run.json`
TARGETS = ("verilog", "hls")


def require_extra() -> None:
    if not all(map(find_spec, ("hgq", "alkaid", "hls4ml"))):
        raise InputError("fixed-point models need the fpga extra: pip install 'hepnets[fpga]'")


def load_student(task: str, folder: Path) -> Student:
    require_extra()
    from hepnets.export.firmware.student import Student

    return Student.load(task, folder)


def write_project(run: Run, to: str, out: PathLike, overwrite: bool = False) -> Table:
    """Write a quantized run as a 'verilog' or 'hls' project, and return its main figures.

    The project is checked bit for bit. If the check fails, nothing is written.
    """
    if to not in TARGETS:
        raise unknown_name("kind of firmware", to, TARGETS)
    require_extra()
    if run.predictor.kind != KIND:
        raise InputError(
            f"{run.folder} cannot be converted: {why_not(run.predictor)}; "
            "make a fixed-point run from it with `hepnets quantize`"
        )
    from hepnets.export.firmware.project import write_checked

    return write_checked(run, to, Path(out), overwrite)
