"""Options for XLA on a CPU, as `jax.jit` takes them. They reach no other program."""

import platform
from functools import cache
from typing import Any

import jax
import keras

from hepnets.layers.sets.flow_sum import FlowSum
from hepnets.layers.sets.particle_sum import ParticleSum
from hepnets.runtime.device import on_jax_cpu

# Products go to XLA's older kernels, which are about a tenth faster at the shapes of a tile.
_ON_X86: dict[str, Any] = {
    "xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_REDUCE",
    "xla_cpu_prefer_vector_width": 512,
}
_ON_ONE_CORE = {
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
    "xla_cpu_prefer_vector_width": 512,
}


def one_core_options(model: keras.Model) -> dict[str, Any]:
    """For a program of which every core runs a copy."""
    return _ON_ONE_CORE | step_options(model)


def step_options(model: keras.Model) -> dict[str, Any]:
    """For a program that the cores share. There are none where none are known to help."""
    has_sets = any(isinstance(layer, ParticleSum | FlowSum) for layer in model.layers)
    suits = has_sets and on_jax_cpu() and platform.machine() == "x86_64"
    return _ON_X86 if suits and _are_known() else {}


@cache
def _are_known() -> bool:
    """An experimental option may leave with any version of XLA."""
    try:
        jax.jit(lambda: ()).lower().compile(_ON_X86)
    except jax.errors.JaxRuntimeError:
        return False
    return True
