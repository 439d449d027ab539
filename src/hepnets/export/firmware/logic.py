"""A Keras circuit as alkaid's graph of adders, multiplexers and tables."""

import math
from typing import Any

import jax
import keras
import numpy as np
from alkaid.converter import trace_model
from alkaid.trace import trace
from alkaid.types import CombLogic

from hepnets.core.files import Json
from hepnets.errors import InputError
from hepnets.export.firmware.convertible import obstacle
from hepnets.runtime.forks import is_forked
from hepnets.training.inference import CompiledModel

TOP = "hepnets_top"  # the module or function with the ports
CLOCK_MHZ = 360
PERIOD_NS = round(1000 / CLOCK_MHZ, 3)
# In the units of alkaid's delay model, in which one adder takes a little over 1.1.
_DELAY_PER_STAGE = 2.5
# Yosys maps the muon and jet students to about this many LUTs for each of alkaid's estimate.
_LUTS_PER_COST = 1.2
# Sharing adders may deepen a sum by two. Tables for sums of bits fail on a signed bit in 0.8.2.
_SOLVER: Any = {"hard_dc": 2, "search_all_decompose_dc": False, "binary_lut": False}


def traced(model: keras.Model) -> CombLogic:
    if cause := obstacle(model):
        raise InputError(f"{model.name} cannot be converted: {cause}")
    try:
        return trace(*trace_model(model, solver_options=_SOLVER), keep_dead_inputs=True)
    except StopIteration:
        raise InputError(
            "pruning has left a layer without weights; allow more LUTs (--max-luts)"
        ) from None


def simulate(logic: CombLogic, words: np.ndarray) -> np.ndarray:
    """The output words, from alkaid's interpreter. It works in integers, so it is exact."""
    block = 2**18  # bounds the copy in double precision
    threads = 1 if is_forked() else 0  # 0 leaves it to OpenMP, which hangs after a fork
    outputs = [
        logic.predict(words[start : start + block].astype(float), threads).astype(np.int16)
        for start in range(0, len(words), block)
    ]
    return np.concatenate([np.zeros((0, logic.shape[1]), np.int16), *outputs])


def exact_outputs(model: keras.Model, words: np.ndarray) -> Any:
    """The outputs from Keras. A GPU would by default round a product's factors to ten bits."""
    with jax.default_matmul_precision("highest"):
        return CompiledModel(model).predict(len(words), lambda rows: words[rows].astype("f"), 4096)


def stages(logic: CombLogic) -> int:
    """The clock cycles from inputs to outputs. Each stage ends in a register."""
    return max(1, math.ceil(logic.latency[1] / _DELAY_PER_STAGE))


def estimate(logic: CombLogic) -> Json:
    """What is known of the size without synthesis."""
    luts = round(_LUTS_PER_COST * logic.cost)
    return {"estimated_luts": luts, "stages": stages(logic), "clock_mhz": CLOCK_MHZ}
