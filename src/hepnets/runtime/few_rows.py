"""A small network on a few rows, where calling it would take longer than computing it."""

import operator
import os
from collections.abc import Callable, Sequence
from typing import Any

import jax
import keras

from hepnets.runtime.cache import NEVER_KEPT

_POLLS = 500  # some hundred microseconds


class FewRows:
    """`make` gives a forward pass with the present values of `variables` as its constants.

    It is made and compiled anew whenever one of them has changed.
    """

    def __init__(self, variables: Sequence[keras.Variable], make: Callable[[], Any]) -> None:
        self._variables, self._make = variables, make
        # For a few dozen weights the public `value` takes longer than the network.
        is_known = all(vars(variable).get("_value") is variable.value for variable in variables)
        self.read = operator.attrgetter("_value" if is_known else "value")
        self._compiled_in: list[Any] | None = None

    def __call__(self, x: Any) -> Any:
        values = list(map(self.read, self._variables))
        if self._compiled_in is None or not all(map(operator.is_, values, self._compiled_in)):
            forward = self._make()
            forward.__name__ = NEVER_KEPT
            self._compiled_in, self._jitted = values, jax.jit(forward)
        outputs = self._jitted(x)
        # A thread that sleeps until JAX's has finished takes as long again to wake.
        is_ready = jax.tree.leaves(outputs)[0].is_ready
        for _ in range(_POLLS):
            if is_ready():
                break
            os.sched_yield()
        return outputs
