"""Compiling a network's steps, with the options for XLA that suit them and no other program."""

import platform
import threading
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import jax
import numpy as np

from hepnets.runtime.cache import cached_compilation
from hepnets.runtime.device import HAS_ONE_CORE, HAS_POOLED, on_jax_cpu

Options = dict[str, Any]

_WIDE_VECTORS = ("xla_cpu_prefer_vector_width", 512)
# Products go to XLA's older kernels, which are about a tenth faster at the shapes of a tile.
FOR_POOLING = [
    ("xla_cpu_experimental_ynn_fusion_type", "LIBRARY_FUSION_TYPE_REDUCE"),
    _WIDE_VECTORS,
]
FOR_ONE_CORE = [("xla_disable_hlo_passes", "cpu-parallel-task-assigner"), _WIDE_VECTORS]


class Program:
    """`jax.jit(function, **settings)`, compiled through the cache, and once for all threads.

    Only the shapes in the last argument may change between calls. With `one_core`, every core is
    to run a copy. `options` holds XLA's options, once the first call has shown what is computed.
    """

    def __init__(self, function: Callable, one_core: bool = False, **settings: Any) -> None:
        def step(*arguments: Any) -> Any:
            before = HAS_ONE_CORE.set(one_core)
            try:
                return function(*arguments)
            finally:
                HAS_ONE_CORE.reset(before)

        step.__name__ = getattr(function, "__name__", "step")
        self._jit = partial(jax.jit, step, **settings)
        self._one_core = one_core
        self._lock = threading.Lock()
        self._compiled_for: set[tuple] = set()
        self.options: Options | None = None

    def __call__(self, *arguments: Any) -> Any:
        shapes = tuple(map(np.shape, jax.tree.leaves(arguments[-1])))
        if shapes in self._compiled_for:
            return self._jitted(*arguments)
        with self._lock, cached_compilation():
            if self.options is None:
                HAS_POOLED.set(False)
                self._jit().trace(*arguments)  # which JAX keeps for the call below
                self.options = _options(self._one_core, HAS_POOLED.get())
                self._jitted: Callable[..., Any] = self._jit(compiler_options=self.options)
            outputs = self._jitted(*arguments)
            self._compiled_for.add(shapes)
        return outputs


def _options(one_core: bool, pools: bool) -> Options:
    wanted = FOR_ONE_CORE * one_core + FOR_POOLING * (pools and platform.machine() == "x86_64")
    return dict(option for option in wanted if on_jax_cpu() and is_known(*option))


@cache
def is_known(name: str, value: Any) -> bool:
    """An option may leave with any version of XLA."""
    try:
        jax.jit(lambda: ()).lower().compile({name: value})
    except jax.errors.JaxRuntimeError:
        return False
    return True
