"""A firmware project: written, checked bit for bit and described, or else not left at all."""

import tempfile
from dataclasses import asdict
from pathlib import Path

import numpy as np

from hepnets.core.files import Json, check_output, partial_prefix, write_json
from hepnets.errors import InputError
from hepnets.export.firmware import verilog
from hepnets.export.firmware.logic import TOP, exact_outputs, simulate, stages
from hepnets.export.firmware.report import firmware_section, port_tables, size_table
from hepnets.export.firmware.student import Student
from hepnets.export.firmware.synthesis import resources
from hepnets.export.firmware.templates import rendered
from hepnets.export.firmware.words import stimuli
from hepnets.reporting.content import Section, Table
from hepnets.reporting.page import write_page
from hepnets.reporting.style import plot_style

FIGURES = "firmware.json"
VECTORS = 12_000


def write_project(student: Student, record: Json, to: str, out: Path, overwrite: bool) -> Table:
    """Write a 'verilog' or 'hls' project, and give its main figures. `record` is the run's."""
    _check_folder(out, overwrite)
    student = student.for_export()
    inputs = stimuli(student.ports.inputs, student.examples, VECTORS)
    expected = simulate(student.logic, inputs)
    _compare("the trained Keras model", exact_outputs(student.keras_model(), inputs), expected)
    parent = out.resolve().parent
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent, prefix=partial_prefix(out.name)) as scratch:
        folder = Path(scratch) / "project"
        write = _verilog if to == "verilog" else _hls
        figures: Json = {"model": student.name, "language": to, "vectors": VECTORS}
        figures["checked_with"] = write(student, folder, inputs, expected)
        figures |= resources(student.logic, student.ports, record["firmware"])
        if to == "hls":  # no open-source tool synthesises it, so the Verilog's size is a guide
            figures["note"] += ", for this model's Verilog; Vitis schedules the HLS code itself"
        _describe(folder, student, figures, record["trade_off"])
        _check_folder(out, overwrite)  # another job may have finished meanwhile
        _move_in(folder, out)
    return size_table(figures)


def _check_folder(out: Path, overwrite: bool) -> None:
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file; expected the name of a folder")
    if out.exists() and any(out.iterdir()) and not (out / FIGURES).exists():
        raise InputError(
            f"{out} is not empty, and holds no firmware project; choose another folder"
        )
    check_output(out / FIGURES, overwrite)


def _move_in(folder: Path, out: Path) -> None:
    """Replace the entries of the same names. The user's other files stay."""
    out.mkdir(exist_ok=True)
    for entry in list(folder.iterdir()):
        if (out / entry.name).exists():
            (out / entry.name).rename(folder.parent / f"old-{entry.name}")
        entry.rename(out / entry.name)


def _verilog(student: Student, folder: Path, inputs: np.ndarray, expected: np.ndarray) -> str:
    """Write and check the code, and say what checked it. So does `_hls`."""
    verilog.write_sources(student.logic, student.ports, folder)
    verilog.write_test_bench(folder, student.ports, stages(student.logic), inputs, expected)
    if version := verilog.verilator_version():
        verilog.run_test_bench(folder)
        return f"Verilator {version}"
    return "alkaid's interpreter; install Verilator to run the Verilog itself"


def _hls(student: Student, folder: Path, inputs: np.ndarray, expected: np.ndarray) -> str:
    from hepnets.export.firmware import hls  # hls4ml is slow to import

    hls.write_sources(student.keras_model(), folder)
    _compare("the HLS code", hls.run_test_bench(folder, inputs, expected), expected)
    return "C simulation"


def _compare(what: str, outputs: np.ndarray, expected: np.ndarray) -> None:
    differing = np.flatnonzero((outputs != expected).any(axis=1))
    if len(differing):
        first = differing[0]
        raise InputError(
            f"{what} differs from the run's predictions on {len(differing):,} of "
            f"{len(expected):,} test vectors; vector {first} gives {outputs[first].tolist()}, "
            f"not {expected[first].tolist()}"
        )


def _describe(folder: Path, student: Student, figures: Json, trade_off: Json) -> None:
    ports = port_tables(student.ports)
    words = {
        side: list(map(asdict, getattr(student.ports, side))) for side in ("inputs", "outputs")
    }
    write_json(folder / FIGURES, figures | words)
    readme = rendered("README.md", figures=figures, tables=[size_table(figures), *ports], top=TOP)
    (folder / "README.md").write_text(readme, encoding="utf-8")
    with plot_style():
        sections = [firmware_section(figures, trade_off), Section("Ports", ports)]
        write_page(folder / "report.html", f"Firmware: {student.name}", sections)
