"""Rules for the JAX primitives that compute element by element, and for reductions.

A rule takes the shape and type of its result, its operands and the primitive's parameters.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from jax.core import ShapedArray
from jax.lax import RoundingMethod

from hepnets.export.onnx.compiler.shortcuts import combine
from hepnets.export.onnx.compiler.tensors import (
    Tensor,
    Unsupported,
    apply,
    cast,
    constant,
    integers,
    reshape,
)
from hepnets.export.onnx.compiler.views import Layout, View, common_layout, sizes, view

Rule = Callable[..., View | list[View]]

_COMPARISONS = {
    "eq": "Equal",
    "lt": "Less",
    "le": "LessOrEqual",
    "gt": "Greater",
    "ge": "GreaterOrEqual",
}
_ALIKE = (  # in both, but for the capital
    "abs acos acosh add and asin asinh atan atanh ceil cos cosh div erf exp floor log max min mul "
    "neg not or pow sign sin sinh sqrt sub tan tanh xor"
)
_OPERATORS = {"logistic": "Sigmoid", **_COMPARISONS, **{n: n.title() for n in _ALIKE.split()}}


def each(operator: str, *operands: View | float, **attributes: Any) -> View:
    """An elementwise operator. Plain numbers take the type of the last array."""
    arrays = [operand for operand in operands if isinstance(operand, View)]
    dtype, layout = arrays[-1].tensor.dtype, common_layout(arrays)
    shape = tuple(
        next((size for size in along if size != 1), 1)
        for along in zip(*(array.shape for array in arrays if array.shape), strict=True)
    )
    inputs = [_operand(o, layout) if isinstance(o, View) else constant(o, dtype) for o in operands]
    dtype = np.dtype(bool) if operator in _COMPARISONS.values() else dtype
    result = combine(operator, *inputs, shape=sizes(shape, layout), dtype=dtype, **attributes)
    return view(result, layout, shape)


def _operand(array: View, layout: Layout) -> Tensor:
    """ONNX supplies leading axes of size 1 by itself."""
    for start in range(len(layout) + 1):
        if array.layout == tuple(axis if axis in array.axes else None for axis in layout[start:]):
            return array.tensor
    return array.aligned(layout)


def converted(array: View, dtype: Any) -> View:
    return View(cast(array.tensor, dtype), array.layout, array.shape)


def select(out: ShapedArray, condition: View, *cases: View) -> View:
    if len(cases) != 2:
        raise Unsupported("a choice among more than two arrays")
    dtype = np.int32 if out.dtype == bool else out.dtype  # runtimes have no Where for booleans
    if_false, if_true = (converted(case, dtype) for case in cases)
    return converted(each("Where", converted(condition, bool), if_true, if_false), out.dtype)


def _integer_power(x: View, y: int) -> View:
    if y < 0:
        return each("Reciprocal", _integer_power(x, -y))
    return x if y == 1 else each("Mul", x, x) if y == 2 else each("Pow", x, y)


def _round(_: ShapedArray, x: View, *, rounding_method: RoundingMethod) -> View:
    if rounding_method == RoundingMethod.TO_NEAREST_EVEN:
        return each("Round", x)
    return each("Mul", each("Sign", x), each("Floor", each("Add", each("Abs", x), 0.5)))


def _reduce(operator: str, out: ShapedArray, x: View, *, axes: Sequence[int], **_: Any) -> View:
    """The reduced axes stay in the tensor, which is often broadcast along them next."""
    layout = common_layout([x], also=[axis for axis in axes if x.shape[axis] != 1])
    tensor = cast(x.full(layout), np.int32 if x.tensor.dtype == bool else x.tensor.dtype)
    kept = [None if axis in axes else axis for axis in layout]
    if places := [place for place, axis in enumerate(layout) if axis in axes]:
        shape = sizes(x.shape, kept)
        if operator == "ReduceSum":
            tensor = apply(operator, tensor, integers(places), shape=shape)
        else:
            tensor = apply(operator, tensor, shape=shape, axes=places)
    others = [axis for axis in range(len(x.shape)) if axis not in axes]
    new_axes = [None if axis is None else others.index(axis) for axis in kept]
    return view(cast(tensor, out.dtype), new_axes, out.shape)


def _position(operator: str, out: ShapedArray, x: View, *, axes: Sequence[int], **_: Any) -> View:
    found = apply(operator, x.full(), shape=out.shape, dtype=np.int64, axis=axes[0], keepdims=0)
    return view(cast(found, out.dtype))


def _cumulative_sum(_: ShapedArray, x: View, *, axis: int, reverse: bool) -> View:
    return view(apply("CumSum", x.full(), constant(axis, np.int64), reverse=int(reverse)))


def _top_k(out: ShapedArray, x: View, *, k: int, **params: Any) -> list[View]:
    axis = {"axis": params.get("axis", -1)}
    values = Tensor("TopK", out.shape, out.dtype, [x.full(), integers([k])], axis, parts=2)
    places = replace(values, dtype=np.dtype(np.int64), part=1)
    return [view(values), view(cast(places, np.int32))]


def _iota(out: ShapedArray, *, dimension: int, **_: Any) -> View:
    size = out.shape[dimension]
    limits = [reshape(integers([number]), ()) for number in (0, size, 1)]
    return view(cast(apply("Range", *limits, shape=(size,)), out.dtype), [dimension], out.shape)


def _elementwise(formula: Callable[..., View]) -> Rule:
    return lambda _, *operands, **__: formula(*operands)


_FORMULAS: dict[str, Callable[..., View]] = {
    **{name: partial(each, operator) for name, operator in _OPERATORS.items()},
    "clamp": lambda low, x, high: each("Min", each("Max", x, low), high),
    "copy": lambda x: x,
    "erfc": lambda x: each("Sub", 1, each("Erf", x)),
    "exp2": lambda x: each("Pow", 2, x),
    "expm1": lambda x: each("Sub", each("Exp", x), 1),
    "is_finite": lambda x: each("Less", each("Abs", x), np.inf),
    "log1p": lambda x: each("Log", each("Add", x, 1)),
    "ne": lambda x, y: each("Not", each("Equal", x, y)),
    "rem": partial(each, "Mod", fmod=1),
    "rsqrt": lambda x: each("Reciprocal", each("Sqrt", x)),
    "square": lambda x: each("Mul", x, x),
    "stop_gradient": lambda x: x,
}

RULES: dict[str, Rule] = {
    **{name: _elementwise(formula) for name, formula in _FORMULAS.items()},
    "argmax": partial(_position, "ArgMax"),
    "argmin": partial(_position, "ArgMin"),
    "convert_element_type": lambda out, x, **_: converted(x, out.dtype),
    "cumsum": _cumulative_sum,
    "dim_as_value": lambda out, *, dim: view(cast(integers([dim]), out.dtype), [None], ()),
    "integer_pow": lambda _, x, *, y: _integer_power(x, y),
    "iota": _iota,
    "reduce_and": partial(_reduce, "ReduceMin"),
    "reduce_max": partial(_reduce, "ReduceMax"),
    "reduce_min": partial(_reduce, "ReduceMin"),
    "reduce_or": partial(_reduce, "ReduceMax"),
    "reduce_prod": partial(_reduce, "ReduceProd"),
    "reduce_sum": partial(_reduce, "ReduceSum"),
    "round": _round,
    "select_n": select,
    "top_k": _top_k,
}
