"""A small network with its weights compiled in, where passing them would take much of the time."""

import operator
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import jax
import keras
import numpy as np

from hepnets.runtime import jax_internals
from hepnets.runtime.cache import NEVER_KEPT
from hepnets.runtime.device import on_jax_cpu
from hepnets.runtime.programs import Program


class ConstantWeights:
    """`forward(values, x)` as a function of `x`, compiled anew when one of `variables` changes."""

    def __init__(self, forward: Callable[..., Any], variables: Sequence[keras.Variable]) -> None:
        self._forward, self._variables = forward, variables
        # For a few dozen weights, the public `value` takes as long as the network.
        is_known = all(getattr(each, "_value", None) is each.value for each in variables)
        self._read = operator.attrgetter("_value" if is_known else "value")
        self._values: list[Any] | None = None

    def program(self, one_core: bool = False) -> Callable[[Any], Any]:
        """With the present weights. With `one_core`, every core is to run a copy."""
        values = list(map(self._read, self._variables))
        if self._values is None or not all(map(operator.is_, values, self._values)):
            forward: Any = partial(self._forward, list(map(np.asarray, values)))
            forward.__name__ = NEVER_KEPT
            self._for_all_cores = jax.jit(forward, **_in_the_calling_thread())
            self._for_one_core, self._values = Program(forward, one_core=True), values
        return self._for_one_core if one_core else self._for_all_cores


@cache
def _in_the_calling_thread() -> dict[str, Any]:
    """Settings of `jax.jit` for a CPU device of our own, which has no worker thread to wake."""
    make_client = jax_internals.find("make_cpu_client")
    if not (make_client and on_jax_cpu()):
        return {}
    mesh = jax.sharding.Mesh(make_client(asynchronous=False).local_devices()[:1], "rows")
    device = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec())
    return {"in_shardings": device, "out_shardings": device}
