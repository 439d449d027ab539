"""ONNX expressions. Each is immutable and knows its shape, in which sizes may be symbolic."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

import numpy as np
from onnx import helper
from onnx.reference import ReferenceEvaluator

OPSET = 13
INPUT, CONSTANT, AXIS_SIZE = "input", "constant", "axis size"  # the leaves of an expression

Shape = tuple[Any, ...]  # of integers and JAX's symbolic sizes

_SIZE_ARITHMETIC = {ast.Add: "Add", ast.Sub: "Sub", ast.Mult: "Mul"}


class Unsupported(Exception):
    """An operation that has no translation. The message says which."""


@dataclass(frozen=True, eq=False)
class Tensor:
    operator: str
    shape: Shape
    dtype: np.dtype
    inputs: Sequence["Tensor"] = ()
    attributes: dict[str, Any] = field(default_factory=dict)
    value: Any = None  # the array of a constant; the name of an input or of an axis
    part: int = 0  # which of the operator's outputs this is
    parts: int = 1
    # Inputs are made before their users, so this sorts a graph for execution.
    age: int = field(default_factory=count().__next__)

    @property
    def is_constant(self) -> bool:
        return self.operator == CONSTANT

    def is_all(self, number: float) -> bool:
        return self.is_constant and bool(np.all(self.value == number))


def constant(value: Any, dtype: Any = None) -> Tensor:
    array = np.asarray(value, dtype)
    return Tensor(CONSTANT, array.shape, array.dtype, value=array)


def apply(
    operator: str, *inputs: Tensor, shape: Shape | None = None, dtype: Any = None, **attributes: Any
) -> Tensor:
    """An operator's output, by default of its first input's shape and type."""
    shape = inputs[0].shape if shape is None else tuple(shape)
    result = Tensor(operator, shape, np.dtype(dtype or inputs[0].dtype), inputs, attributes)
    if not all(tensor.is_constant for tensor in inputs):
        return result
    feeds = {str(place): tensor.value for place, tensor in enumerate(inputs)}
    node = helper.make_node(operator, list(feeds), ["result"], **attributes)
    with np.errstate(all="ignore"):
        (value,) = ReferenceEvaluator(node, opsets={"": OPSET}).run(None, feeds)
    return constant(value, result.dtype)


def cast(tensor: Tensor, dtype: Any) -> Tensor:
    if tensor.dtype == dtype:
        return tensor
    return apply("Cast", tensor, dtype=dtype, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


def is_fixed(size: Any) -> bool:
    return isinstance(size, int | np.integer)


def integers(sizes: Sequence[Any]) -> Tensor:
    """A vector of sizes or positions. Symbolic ones are computed from the inputs' shapes."""
    if all(map(is_fixed, sizes)):
        return constant(sizes, np.int64)
    return concatenate([_size(ast.parse(str(size), mode="eval").body) for size in sizes], 0)


def _size(formula: ast.expr) -> Tensor:
    match formula:
        case ast.Name(name):
            return Tensor(AXIS_SIZE, (1,), np.dtype(np.int64), value=name)
        case ast.Constant() | ast.UnaryOp(operand=ast.Constant()):
            return constant([ast.literal_eval(formula)], np.int64)
        case ast.BinOp(left, operator, right) if type(operator) in _SIZE_ARITHMETIC:
            return apply(_SIZE_ARITHMETIC[type(operator)], _size(left), _size(right))
    raise Unsupported(f"an axis of size {ast.unparse(formula)}")


def reshape(tensor: Tensor, shape: Shape) -> Tensor:
    if tensor.operator == "Reshape" and tensor.shape != shape:
        tensor = tensor.inputs[0]
    if tensor.shape == shape:
        return tensor
    target = list(shape)
    symbolic = [axis for axis, size in enumerate(shape) if not is_fixed(size)]
    if len(symbolic) > 1:  # 0 keeps the input's size
        kept = [axis for axis in symbolic if tensor.shape[axis : axis + 1] == (shape[axis],)]
        target = [0 if axis in kept else size for axis, size in enumerate(shape)]
        symbolic = [axis for axis in symbolic if axis not in kept]
    if symbolic:
        target[symbolic[0]] = -1
    return apply("Reshape", tensor, integers(target), shape=shape)


def transpose(tensor: Tensor, order: Sequence[int]) -> Tensor:
    if tensor.operator == "Transpose":
        tensor, order = tensor.inputs[0], [tensor.attributes["perm"][axis] for axis in order]
    if list(order) == sorted(order):
        return tensor
    shape = tuple(tensor.shape[axis] for axis in order)
    return apply("Transpose", tensor, shape=shape, perm=list(order))


def expand(tensor: Tensor, shape: Shape) -> Tensor:
    if tensor.shape == shape:
        return tensor
    target = [1 if old == new else new for old, new in zip(tensor.shape, shape, strict=True)]
    return apply("Expand", tensor, integers(target), shape=shape)


def split(tensor: Tensor, axis: int, sizes: Sequence[Any]) -> list[Tensor]:
    shapes = [resized(tensor.shape, axis, size) for size in sizes]
    if tensor.is_constant:
        return [constant(part) for part in np.split(tensor.value, np.cumsum(sizes)[:-1], axis)]
    if tensor.operator == "Concat" and [part.shape for part in tensor.inputs] == shapes:
        return list(tensor.inputs)
    inputs = [tensor] if len(set(sizes)) == 1 else [tensor, integers(sizes)]
    whole = Tensor("Split", (), tensor.dtype, inputs, {"axis": axis}, parts=len(sizes))
    return [replace(whole, shape=shape, part=part) for part, shape in enumerate(shapes)]


def concatenate(parts: Sequence[Tensor], axis: int) -> Tensor:
    first = parts[0]
    if len(parts) == 1:
        return first
    # The outputs of one Split share its age.
    is_whole = [(one.age, one.part) for one in parts] == [
        (first.age, n) for n in range(first.parts)
    ]
    if is_whole and first.attributes["axis"] == axis:
        return first.inputs[0]
    shape = resized(first.shape, axis, sum(part.shape[axis] for part in parts))
    return apply("Concat", *parts, shape=shape, axis=axis)


def resized(shape: Shape, axis: int, size: Any) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])
