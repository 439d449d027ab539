"""Elementwise operators, in their shortest form."""

from typing import Any

import numpy as np

from hepnets.export.onnx.compiler.tensors import Shape, Tensor, apply, constant, reshape

_NEUTRAL = {"Add": 0, "Sub": 0, "Mul": 1, "Div": 1, "Max": -np.inf, "Min": np.inf}
_COMMUTATIVE = ("Add", "Mul", "Max", "Min")


def combine(operator: str, *inputs: Tensor, shape: Shape, dtype: Any, **attributes: Any) -> Tensor:
    """`apply`, unless fewer operators give the same result."""
    if operator in _COMMUTATIVE and inputs[0].is_constant:
        inputs = inputs[::-1]
    first, last = inputs[0], inputs[-1]
    if first.shape == shape:
        if operator in _NEUTRAL and last.is_all(_NEUTRAL[operator]):
            return first
        if operator == "Max" and last.is_all(0) and first.dtype.kind == "f":
            return _relu(first)
        if operator == "Min" and (clipped := _clip(first, last)):
            return clipped
        if operator == "Div" and (softmax := _softmax("Softmax", first, last)):
            return softmax
        if operator == "Sub" and last.operator == "Log" and (logs := _log_softmax(first, last)):
            return logs
    if operator == "Reciprocal" and first.operator == "Sigmoid":
        # The runtime's sigmoid is good to 1e-7, which is too coarse for 1/pT at some TeV.
        return apply("Add", apply("Exp", apply("Neg", first.inputs[0])), constant(1, dtype))
    if operator == "Where" and first.operator == "Not":
        inputs = (first.inputs[0], inputs[2], inputs[1])
    return apply(operator, *inputs, shape=shape, dtype=dtype, **attributes)


def _relu(tensor: Tensor) -> Tensor:
    """Applied before any reshape, so that the reshapes on its two sides can cancel."""
    if tensor.operator == "Reshape":
        return reshape(apply("Relu", tensor.inputs[0]), tensor.shape)
    return apply("Relu", tensor)


def _clip(floored: Tensor, high: Tensor) -> Tensor | None:
    """min(max(x, low), high), for two numbers."""
    match floored:
        case Tensor("Relu", inputs=[x]) if high.shape == ():
            return apply("Clip", x, constant(0, x.dtype), high)
        case Tensor("Max", inputs=[x, low]) if (
            low.shape == high.shape == () and x.dtype.kind == "f"
        ):
            return apply("Clip", x, low, high)
    return None


def _log_softmax(shifted: Tensor, logarithm: Tensor) -> Tensor | None:
    """x − max x − log Σ exp(x − max x), along one axis."""
    match logarithm.inputs[0]:
        case Tensor("ReduceSum", inputs=[Tensor("Exp") as terms, _]) as total if (
            terms.inputs[0] is shifted
        ):
            return _softmax("LogSoftmax", terms, total)
    return None


def _softmax(operator: str, numerator: Tensor, denominator: Tensor) -> Tensor | None:
    """exp(x − max x) / Σ exp(x − max x), along one axis."""
    match numerator, denominator:
        case (
            Tensor("Exp", inputs=[Tensor("Sub", inputs=[x, Tensor("ReduceMax") as peak])]),
            Tensor("ReduceSum", inputs=[summed, axes]),
        ) if summed is numerator and peak.inputs[0] is x:
            if peak.attributes["axes"] == axes.value.tolist() and len(axes.value) == 1:
                return apply(operator, x, axis=int(axes.value[0]))
    return None
