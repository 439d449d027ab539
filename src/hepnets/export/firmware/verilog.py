"""The Verilog project: alkaid's pipeline inside a module with named ports, and a test bench."""

import hashlib
import re
import shutil
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from alkaid.codegen import RTLModel
from alkaid.trace.pipeline import to_pipeline
from alkaid.types import CombLogic, Precision

from hepnets.core.cores import usable_cores
from hepnets.errors import InputError
from hepnets.export.firmware.logic import PERIOD_NS, TOP, stages
from hepnets.export.firmware.templates import rendered
from hepnets.export.firmware.tools import run_tool
from hepnets.export.firmware.words import Ports, Word

CORE = "hepnets_core"
_OLDEST_VERILATOR = 5.048  # earlier ones miscompile alkaid's adders


def write_sources(logic: CombLogic, ports: Ports, folder: Path) -> None:
    """`src/`, and alkaid's scripts for Vivado and Quartus."""
    pipeline = to_pipeline(logic, n_stages=stages(logic), reg_inp=False, verbose=False)
    RTLModel(pipeline, folder, CORE, clock_period=PERIOD_NS, ternary_fuse=False).write()
    for unused in ("sim", "model"):
        shutil.rmtree(folder / unused)
    for unused in ("metadata.json", f"src/{CORE}_wrapper.v"):
        (folder / unused).unlink()
    inputs = _bus(ports.inputs, pipeline.inp_signals[0].precisions)
    outputs = _bus(ports.outputs, pipeline.out_signals[0].precisions)
    top = rendered(
        "top.v", top=TOP, core=CORE, stages=stages(logic), inputs=inputs, outputs=outputs
    )
    (folder / f"src/{TOP}.v").write_text(top, encoding="utf-8")


def _bus(words: Sequence[Word], kept: Sequence[Precision]) -> list[dict[str, object]]:
    """Where each word lies in alkaid's bus, which leaves out the bits that never matter."""
    widths = [sum(precision) for precision in kept]
    return [
        {"word": word, "start": sum(widths[:place]), "bits": widths[place], "kept": kept[place]}
        for place, word in enumerate(words)
    ]


def sources(folder: Path) -> list[Path]:
    """Relative to the project's `folder`."""
    return sorted(path.relative_to(folder) for path in folder.glob("src/**/*.v"))


def fingerprint(folder: Path) -> str:
    content = b"".join((folder / path).read_bytes() for path in sources(folder))
    return hashlib.sha256(content).hexdigest()


def write_test_bench(
    folder: Path, ports: Ports, latency: int, inputs: np.ndarray, expected: np.ndarray
) -> None:
    bench = rendered("test_bench.v", top=TOP, ports=ports, stages=latency, vectors=len(inputs))
    (folder / "test").mkdir()
    (folder / "test/test_bench.v").write_text(bench, encoding="utf-8")
    for name, words in (("inputs", inputs), ("expected", expected)):
        np.savetxt(folder / f"test/{name}.hex", words.astype(np.uint16), fmt="%04x")


def verilator_version() -> str | None:
    """None if there is no Verilator to be trusted."""
    if not shutil.which("verilator"):
        return None
    version = run_tool(["verilator", "--version"]).split()[1]
    if float(version) >= _OLDEST_VERILATOR:
        return version
    warnings.warn(
        f"the Verilog was not simulated: Verilator {version} is older than {_OLDEST_VERILATOR}",
        stacklevel=2,
    )
    return None


def run_test_bench(folder: Path) -> None:
    """Compile and run the project's own test bench."""
    with tempfile.TemporaryDirectory() as build:
        options = ["--binary", "-j", f"{usable_cores()}", "--top-module", "test_bench"]
        # Compiling takes far longer than ten thousand clock cycles do.
        options += ["-MAKEFLAGS", "OPT_FAST=-O0 OPT_GLOBAL=-O0", "--Mdir", build]
        run_tool(["verilator", *options, "test/test_bench.v", *sources(folder)], folder)
        printed = run_tool([Path(build) / "Vtest_bench"], folder)
    if not re.search("^PASS", printed, re.MULTILINE):
        raise InputError(f"the Verilog's test bench did not pass: {printed.strip()}")
