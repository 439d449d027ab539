"""Fixed-point students of trained runs, and their Verilog and HLS projects.

This module imports without the `fpga` extra; most of those beside it do not.
"""

from importlib.util import find_spec
from pathlib import Path

from hepnets.errors import InputError
from hepnets.export.firmware.convertible import KIND as KIND
from hepnets.training.protocols import Predictor

TARGETS = ("verilog", "hls")


def require_extra() -> None:
    if not all(map(find_spec, ("hgq", "alkaid", "hls4ml"))):
        raise InputError("fixed-point models need the fpga extra: pip install 'hepnets[fpga]'")


def load_student(ports: type, folder: Path) -> Predictor:
    """`ports` is the task's class of `Ports`."""
    require_extra()
    from hepnets.export.firmware.student import Student

    return Student.load(ports, folder)
