"""The HLS project, written by hls4ml for Vitis."""

import contextlib
import io
import shutil
import tempfile
from pathlib import Path

import hls4ml
import keras
import numpy as np

from hepnets.export.firmware.logic import CLOCK_MHZ
from hepnets.export.firmware.tools import FirmwareError, run_tool

NAME = "hepnets_top"
_PART = "xcvu13p-flga2577-2-e"  # as in alkaid's scripts


def write_sources(model: keras.Model, folder: Path) -> None:
    # With every operation unrolled it takes one input a clock. Precisions come from HGQ2.
    config = {"Model": {"Precision": "ap_fixed<1,0>", "ReuseFactor": 1, "Strategy": "Latency"}}
    with contextlib.redirect_stdout(io.StringIO()):
        hls4ml.converters.convert_from_keras_model(
            model,
            output_dir=str(folder),
            project_name=NAME,
            backend="Vitis",
            io_type="io_parallel",
            part=_PART,
            clock_period=round(1000 / CLOCK_MHZ, 3),
            hls_config=config,
            bit_exact=True,
            write_tar=False,
        ).write()


def write_test_vectors(folder: Path, inputs: np.ndarray, expected: np.ndarray) -> None:
    """Where hls4ml's test bench looks for them."""
    np.savetxt(folder / "tb_data/tb_input_features.dat", inputs, fmt="%d")
    np.savetxt(folder / "tb_data/tb_output_predictions.dat", expected, fmt="%d")


def compiler() -> str:
    if found := shutil.which("g++"):
        return found
    raise FirmwareError("checking an HLS project needs the C++ compiler g++; install it")


def run_test_bench(folder: Path) -> np.ndarray:
    """Compile the project's own test bench, and give its outputs for the test vectors."""
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        shutil.copytree(folder / "tb_data", scratch / "tb_data")
        (scratch / "weights").symlink_to(folder.absolute() / "firmware/weights")
        options = ["-std=c++14", "-Ifirmware/ap_types", '-DWEIGHTS_DIR="weights"', "-O1"]
        sources = [f"{NAME}_test.cpp", f"firmware/{NAME}.cpp"]
        run_tool([compiler(), *options, *sources, "-o", scratch / "test_bench"], folder)
        run_tool([scratch / "test_bench"], scratch)
        return np.loadtxt(scratch / "tb_data/csim_results.log", ndmin=2)
