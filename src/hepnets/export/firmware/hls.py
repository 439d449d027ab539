"""The HLS project, written by hls4ml for Vitis."""

import contextlib
import io
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import hls4ml
import keras
import numpy as np

from hepnets.errors import InputError
from hepnets.export.firmware.logic import PERIOD_NS, TOP
from hepnets.export.firmware.tools import run_tool

_PART = "xcvu13p-flga2577-2-e"  # as in alkaid's scripts
_FINEST_BITS = 16  # of fraction: two more than any sum has


def write_sources(model: keras.Model, folder: Path) -> None:
    # With every operation unrolled it takes one input a clock. Precisions come from HGQ2.
    config = {"Model": {"Precision": "ap_fixed<1,0>", "ReuseFactor": 1, "Strategy": "Latency"}}
    with _fine_biases(model), contextlib.redirect_stdout(io.StringIO()):
        hls4ml.converters.convert_from_keras_model(
            model,
            output_dir=str(folder),
            project_name=TOP,
            backend="Vitis",
            io_type="io_parallel",
            part=_PART,
            clock_period=PERIOD_NS,
            hls_config=config,
            bit_exact=True,
            write_tar=False,
        ).write()


@contextlib.contextmanager
def _fine_biases(model: keras.Model) -> Iterator[None]:
    """Raise the biases before each learning layer by too little to change any rounding.

    hls4ml drops those bits of a quantiser that its input lacks, and so saturates it too low.
    """
    weights = model.get_weights()
    quantised = keras.tree.flatten([x.input for x in model.layers if x.trainable_weights])
    for layer in model.layers:
        if hasattr(layer, "qbias") and any(layer.output is x for x in quantised):
            layer.bias.assign(layer.qbias + 2.0**-_FINEST_BITS)
            (bits,) = (weight for weight in layer.bq.weights if weight.name == "f")
            bits.assign(np.full(bits.shape, _FINEST_BITS))
    try:
        yield
    finally:
        model.set_weights(weights)


def run_test_bench(folder: Path, inputs: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Give the project's own test bench these vectors, compile it, and return its outputs."""
    if not shutil.which("g++"):
        raise InputError("checking an HLS project needs the C++ compiler g++; install it")
    np.savetxt(folder / "tb_data/tb_input_features.dat", inputs, fmt="%d")
    np.savetxt(folder / "tb_data/tb_output_predictions.dat", expected, fmt="%d")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        shutil.copytree(folder / "tb_data", scratch / "tb_data")
        (scratch / "weights").symlink_to(folder.absolute() / "firmware/weights")
        options = ["-std=c++14", "-Ifirmware/ap_types", '-DWEIGHTS_DIR="weights"', "-O1"]
        sources = [f"{TOP}_test.cpp", f"firmware/{TOP}.cpp"]
        run_tool(["g++", *options, *sources, "-o", scratch / "test_bench"], folder)
        run_tool([scratch / "test_bench"], scratch)
        return np.loadtxt(scratch / "tb_data/csim_results.log", ndmin=2)
