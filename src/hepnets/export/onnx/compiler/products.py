"""Rules for matrix products, convolution and pooling."""

import math
from collections.abc import Sequence
from functools import partial
from string import ascii_lowercase
from typing import Any

from jax.core import ShapedArray

from hepnets.export.onnx.compiler.arithmetic import Rule, converted, each
from hepnets.export.onnx.compiler.tensors import Unsupported, apply
from hepnets.export.onnx.compiler.views import View, sizes, view


def _dot(out: ShapedArray, *operands: View, dimension_numbers: Any, **_: Any) -> View:
    sides = [converted(operand, out.dtype) for operand in operands]
    summed, paired = dimension_numbers
    # For each side, which axis of the result each of its axes becomes; summed ones follow those.
    fresh = iter(range(len(paired[0]), len(out.shape)))
    labels = []
    for side, its_summed, its_paired in zip(sides, summed, paired, strict=True):
        shared = {axis: n for n, axis in enumerate(its_paired)}
        shared |= {axis: len(out.shape) + n for n, axis in enumerate(its_summed)}
        labels.append([shared[a] if a in shared else next(fresh) for a in range(len(side.shape))])

    # Weights on the right are what runtimes prepare in advance.
    left, right = (1, 0) if sides[0].tensor.is_constant else (0, 1)
    if paired[0] or len(summed[0]) != 1 or len(sides[right].shape) > 2:
        first, second, result = (
            "".join(ascii_lowercase[label] for label in word)
            for word in (*labels, range(len(out.shape)))
        )
        inputs = [side.full() for side in sides]
        return view(
            apply("Einsum", *inputs, shape=out.shape, equation=f"{first},{second}->{result}")
        )

    x, weights, (inner,), (weights_inner,) = sides[left], sides[right], summed[left], summed[right]
    rows = x.layout[:-1] if x.layout[-1:] == (inner,) else [a for a in x.axes if a != inner]
    column = 1 - weights_inner if len(weights.shape) == 2 else None
    layout = [None if axis is None else labels[left][axis] for axis in rows]
    layout.append(None if column is None else labels[right][column])
    inputs = [x.full([*rows, inner]), weights.full([weights_inner, column])]
    return view(apply("MatMul", *inputs, shape=sizes(out.shape, layout)), layout, out.shape)


def _convolve(out: ShapedArray, x: View, kernel: View, **params: Any) -> View:
    if set(params["lhs_dilation"]) != {1} or params["batch_group_count"] != 1:
        raise Unsupported("a transposed convolution")
    # Each is in the order that ONNX uses: batch or filters, channels, and then the image's axes.
    x_layout, kernel_layout, layout = params["dimension_numbers"]
    convolved = apply(
        "Conv",
        x.full(x_layout),
        kernel.full(kernel_layout),
        shape=sizes(out.shape, layout),
        strides=list(params["window_strides"]),
        dilations=list(params["rhs_dilation"]),
        pads=_pads(params["padding"]),
        group=params["feature_group_count"],
    )
    return view(convolved, layout, out.shape)


def _pool(operator: str, out: ShapedArray, x: View, **params: Any) -> View:
    window, strides = params["window_dimensions"], params["window_strides"]
    # The batch and the channels are two axes that pooling leaves alone.
    layout = sorted(range(len(window)), key=lambda axis: (window[axis], strides[axis]) != (1, 1))
    pooled = layout[2:]
    dilated = {*params["base_dilation"], *params["window_dilation"]} != {1}
    if dilated or not pooled or (window[layout[1]], strides[layout[1]]) != (1, 1):
        raise Unsupported("this kind of pooling")
    attributes = {
        "kernel_shape": [window[axis] for axis in pooled],
        "strides": [strides[axis] for axis in pooled],
        "pads": _pads([params["padding"][axis] for axis in pooled]),
        **({"count_include_pad": 1} if operator == "AveragePool" else {}),
    }
    tensor = apply(operator, x.full(layout), shape=sizes(out.shape, layout), **attributes)
    result = view(tensor, layout, out.shape)
    return each("Mul", result, math.prod(window)) if operator == "AveragePool" else result


def _pads(margins: Sequence[tuple[int, int]]) -> list[int]:
    return [int(margin[side]) for side in (0, 1) for margin in margins]


RULES: dict[str, Rule] = {
    "conv_general_dilated": _convolve,
    "dot_general": _dot,
    "reduce_window_max": partial(_pool, "MaxPool"),
    "reduce_window_sum": partial(_pool, "AveragePool"),
}
