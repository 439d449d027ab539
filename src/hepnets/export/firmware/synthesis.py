"""The size of a circuit, from Yosys where it is installed."""

import shutil
import tempfile
from pathlib import Path

from alkaid.types import CombLogic

from hepnets.core.files import Json, read_json
from hepnets.export.firmware import verilog
from hepnets.export.firmware.logic import TOP, estimate
from hepnets.export.firmware.tools import run_tool
from hepnets.export.firmware.words import Ports
from hepnets.training.display import progress_bar

CAVEAT = "open-source estimates without timing closure"

# Tables stay in LUTs, so that no block RAM hides a part of the design.
_SYNTHESIS = f"synth_xilinx -family xcup -top {TOP} -flatten -nobram -noiopad -noclkbuf"
# The starts of cell names. An inverter or a shift register takes a LUT too.
_CELLS = {"luts": ("LUT", "INV", "SRL", "RAM"), "flip_flops": ("FD",), "dsps": ("DSP",)}


def resources(
    logic: CombLogic, ports: Ports, earlier: Json | None = None, progress: bool = False
) -> Json:
    """The figures of `firmware.json`. Those of an `earlier` synthesis of the same code are kept."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        verilog.write_sources(logic, ports, folder)
        figures = {**estimate(logic), "verilog_sha256": verilog.fingerprint(folder), "note": CAVEAT}
        if earlier and "luts" in earlier and figures.items() <= earlier.items():
            return earlier
        if not shutil.which("yosys"):
            return figures
        with progress_bar("Yosys", progress) as show:
            show(None, f"counting about {figures['estimated_luts']:,} LUTs, which can take minutes")
            counts = _synthesised(folder)
            show(1, f"{counts['luts']:,} LUTs")
        return counts | figures


def luts_of(figures: Json) -> int:
    """Yosys' count, or else the estimate."""
    return figures["luts" if "luts" in figures else "estimated_luts"]


def _synthesised(folder: Path) -> Json:
    reading = f"read_verilog -defer {' '.join(map(str, verilog.sources(folder)))}"
    run_tool(["yosys", "-q", "-p", f"{reading}; {_SYNTHESIS}; tee -o stat.json stat -json"], folder)
    statistics = read_json(folder / "stat.json")
    cells = statistics["design"]["num_cells_by_type"]
    counts = {
        name: sum(count for cell, count in cells.items() if cell.startswith(starts))
        for name, starts in _CELLS.items()
    }
    return {**counts, "synthesis": " ".join(statistics["creator"].split()[:2]), "cells": cells}
