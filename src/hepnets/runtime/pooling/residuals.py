"""Which of a tile's activations are worth keeping for the backward pass."""

import math
from collections.abc import Callable
from typing import Any

import jax

from hepnets.runtime import jax_internals

# A product with fewer terms in each sum is recomputed as quickly as it is stored and read.
_FEWEST_TERMS = 64


def costly_outputs(function: Callable[..., list[Any]], *arguments: Any) -> dict[int, Any]:
    """The place, shape and type of each output of `function` that depends on a large product."""
    jaxpr = jax.make_jaxpr(function)(*arguments).jaxpr
    costly: set[int] = set()  # by identity, as a literal has no hash

    def is_costly(value: Any) -> bool:
        return id(value) in costly

    for equation in jaxpr.eqns:
        if _has_large_product(equation) or any(map(is_costly, equation.invars)):
            costly.update(map(id, equation.outvars))
    return {place: value.aval for place, value in enumerate(jaxpr.outvars) if is_costly(value)}


def _has_large_product(equation: Any) -> bool:
    if equation.primitive.name == "dot_general":
        (summed, _), _ = equation.params["dimension_numbers"]
        factor = equation.invars[0].aval
        return math.prod(factor.shape[axis] for axis in summed) >= _FEWEST_TERMS
    inner = jax_internals.find("jaxprs_in_params")(equation.params)
    return any(_has_large_product(part) for jaxpr in inner for part in jaxpr.eqns)
