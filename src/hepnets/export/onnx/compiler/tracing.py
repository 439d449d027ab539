"""Tracing a function with symbolic sizes, and translating it primitive by primitive."""

import traceback
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import keras
import numpy as np

from hepnets.errors import InputError
from hepnets.export.onnx.compiler import arithmetic, movement, products
from hepnets.export.onnx.compiler.tensors import INPUT, Shape, Tensor, Unsupported, constant
from hepnets.export.onnx.compiler.views import View, view

_RULES = arithmetic.RULES | movement.RULES | products.RULES
# Primitives that only wrap a function, and the parameter that holds it.
_CALLS = {"jit": "jaxpr", "custom_jvp_call": "call_jaxpr", "custom_vjp_call": "call_jaxpr"}


def placeholders(arrays: Mapping[str, tuple[Shape, np.dtype]]) -> list[Tensor]:
    """Inputs of the given shapes and types. A name in a shape is a size left open."""
    scope = jax.export.SymbolicScope()

    def symbolic(shape: Shape) -> Shape:
        return tuple(jax.export.symbolic_shape(", ".join(map(str, shape)), scope=scope))

    return [Tensor(INPUT, symbolic(s), dtype, value=name) for name, (s, dtype) in arrays.items()]


def translate(function: Callable[..., Sequence[Any]], inputs: Sequence[Tensor]) -> list[Tensor]:
    """What `function` gives for `inputs`. Its weights become constants."""
    try:
        traced = jax.make_jaxpr(function)(*(jax.ShapeDtypeStruct(t.shape, t.dtype) for t in inputs))
    except Exception as error:
        raise _refusal(_failing_layer(error), f"it cannot be traced ({_cause(error)})") from error
    return [result.full() for result in _run(traced, [view(tensor) for tensor in inputs], "")]


def _run(function: Any, arguments: Sequence[View], layer: str) -> list[View]:
    program = function.jaxpr
    known = dict(zip(program.invars, arguments, strict=True))
    known.update(zip(program.constvars, (view(constant(c)) for c in function.consts), strict=True))

    def read(atom: Any) -> View:
        is_literal = hasattr(atom, "val")
        return view(constant(atom.val, atom.aval.dtype)) if is_literal else known[atom]

    for step in program.eqns:
        # Keras opens a scope with each layer's name.
        inner = str(step.source_info.name_stack).rpartition("/")[2] or layer
        try:
            results = _translated(step, [read(atom) for atom in step.invars], inner)
        except Unsupported as error:
            raise _refusal(inner, f"it uses {error}") from None
        known.update(zip(step.outvars, results, strict=True))
    return [read(atom) for atom in program.outvars]


def _translated(step: Any, operands: list[View], layer: str) -> list[View]:
    name = step.primitive.name
    if name == "jit" and step.params["name"] == "softplus" and len(operands) == 1:
        return [arithmetic.each("Softplus", *operands)]  # in place of a dozen primitives
    if name in _CALLS:
        return _run(step.params[_CALLS[name]], operands, layer)
    if name not in _RULES:
        raise Unsupported(f"the operation {name!r}, which the export cannot translate")
    results = _RULES[name](step.outvars[0].aval, *operands, **step.params)
    return results if isinstance(results, list) else [results]


def _refusal(layer: str, reason: str) -> InputError:
    what = f"the layer {layer!r}" if layer else "the model"
    return InputError(f"{what} cannot be converted to ONNX: {reason}")


def _failing_layer(error: Exception) -> str:
    owners = [frame.f_locals.get("self") for frame, _ in traceback.walk_tb(error.__traceback__)]
    return next((owner.name for owner in reversed(owners) if isinstance(owner, keras.Layer)), "")


def _cause(error: Exception) -> str:
    """The first line of the message, which Keras sets in bold inside its own."""
    message = str(error).rpartition("\x1b[1m")[2].partition("\x1b[0m")[0]
    return message.strip().partition("\n")[0] or type(error).__name__
