"""Rules for the JAX primitives that move values without changing them."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from jax.core import ShapedArray
from jax.lax import GatherDimensionNumbers, GatherScatterMode

from hepnets.export.onnx.compiler import tensors
from hepnets.export.onnx.compiler.arithmetic import Rule, each, select
from hepnets.export.onnx.compiler.tensors import (
    Shape,
    Tensor,
    Unsupported,
    apply,
    integers,
    resized,
)
from hepnets.export.onnx.compiler.views import View, common_layout, long_axes, sizes, view


def reshaped(x: View, shape: Shape) -> View:
    """Axes are merged and parted group by group, and the groups keep their order in memory."""
    old, new = long_axes(x.shape), long_axes(shape)
    before, after = sizes(x.shape, old), sizes(shape, new)
    if before == after:
        return x.renumbered(dict(zip(old, new, strict=True)), shape)
    ends = {math.prod(after[:stop]): stop for stop in range(len(new) + 1)}
    products = [math.prod(before[:stop]) for stop in range(len(old) + 1)]
    cuts = [(stop, ends[product]) for stop, product in enumerate(products) if product in ends]
    groups = [(old[i:j], new[k:m]) for (i, k), (j, m) in pairwise(cuts)]
    in_memory = common_layout([x], also=old)
    groups.sort(key=lambda group: in_memory.index(group[0][0]))
    source, target = (
        [axis for group in side for axis in group] for side in zip(*groups, strict=True)
    )
    return view(tensors.reshape(x.full(source), sizes(shape, target)), target, shape)


def _reshape(out: ShapedArray, x: View, *, dimensions: Any = None, **_: Any) -> View:
    return reshaped(x if dimensions is None else _transposed(x, dimensions), out.shape)


def _transposed(x: View, order: Sequence[int]) -> View:
    return x.renumbered(np.argsort(order).tolist(), sizes(x.shape, order))


def _sliced(x: View, starts: Mapping[int, Tensor], shape: Shape, steps: Any = None) -> View:
    """A block of `shape`. It starts at 0 along the axes that `starts` does not name."""
    axes = [axis for axis in x.axes if shape[axis] != x.shape[axis]]
    if not axes:
        return View(x.tensor, x.layout, tuple(shape))
    strides = [steps[axis] if steps else 1 for axis in axes]
    lengths = [shape[axis] * stride for axis, stride in zip(axes, strides, strict=True)]
    firsts = [tensors.cast(starts.get(axis, integers([0])), np.int64) for axis in axes]
    first = tensors.concatenate([tensors.reshape(one, (1,)) for one in firsts], 0)
    limits = (first, apply("Add", first, integers(lengths)))
    along = (integers([x.layout.index(axis) for axis in axes]), integers(strides))
    tensor = apply("Slice", x.tensor, *limits, *along, shape=sizes(shape, x.layout))
    return view(tensor, x.layout, shape)


def _slice(out: ShapedArray, x: View, *, start_indices: Shape, strides: Any, **_: Any) -> View:
    starts = {axis: integers([start]) for axis, start in enumerate(start_indices)}
    return _sliced(x, starts, out.shape, strides)


def _dynamic_slice(out: ShapedArray, x: View, *starts: View, **_: Any) -> View:
    return _sliced(x, {axis: start.tensor for axis, start in enumerate(starts)}, out.shape)


def _split(_: ShapedArray, x: View, *, sizes: Sequence[Any], axis: int) -> list[View]:
    shapes = [resized(x.shape, axis, size) for size in sizes]
    if axis not in x.axes or len(sizes) == 1:
        return [View(x.tensor, x.layout, shape) for shape in shapes]
    parts = tensors.split(x.tensor, x.layout.index(axis), sizes)
    return [view(part, x.layout, shape) for part, shape in zip(parts, shapes, strict=True)]


def _unstack(out: ShapedArray, x: View, *, axis: int) -> list[View]:
    parts = _split(out, x, sizes=[1] * x.shape[axis], axis=axis)
    return [reshaped(part, out.shape) for part in parts]


def _concatenate(out: ShapedArray, *parts: View, dimension: int) -> View:
    parts = tuple(part for part in parts if part.shape[dimension] != 0)
    if len(parts) == 1:
        return parts[0]
    layout = common_layout(parts, also=long_axes(out.shape))
    joined = tensors.concatenate([part.full(layout) for part in parts], layout.index(dimension))
    return view(joined, layout, out.shape)


def _stack(out: ShapedArray, *parts: View, axis: int) -> View:
    layers = [reshaped(part, resized(out.shape, axis, 1)) for part in parts]
    return _concatenate(out, *layers, dimension=axis)


def _gather(
    out: ShapedArray,
    x: View,
    indices: View,
    *,
    dimension_numbers: GatherDimensionNumbers,
    slice_sizes: Shape,
    mode: GatherScatterMode,
    fill_value: Any,
    **_: Any,
) -> View:
    """One block, or `take` along one axis."""
    indexed = dimension_numbers.start_index_map
    if len(indices.shape) == 1:
        starts = dict(
            zip(indexed, tensors.split(indices.full(), 0, [1] * len(indexed)), strict=True)
        )
        return reshaped(_sliced(x, starts, slice_sizes), out.shape)

    axis = indexed[0]
    added = range(axis, axis + len(indices.shape) - 1)
    others = tuple(a for a in range(len(out.shape)) if a not in added)
    is_take = len(indexed) == 1 and tuple(slice_sizes) == resized(x.shape, axis, 1)
    if (
        not is_take
        or not tensors.is_fixed(x.shape[axis])
        or tuple(dimension_numbers.offset_dims) != others
    ):
        raise Unsupported("indexing along several axes, or along one of open size")
    positions = reshaped(indices, indices.shape[:-1])
    inside = each("Min", each("Max", positions, 0), x.shape[axis] - 1)
    layout = common_layout([x], also=[axis])
    place = layout.index(axis)
    moved = [a if a is None or a < axis else a + len(added) - 1 for a in layout]
    moved[place : place + 1] = [None if a is None else a + axis for a in inside.layout]
    taken = apply(
        "Gather", x.full(layout), inside.tensor, shape=sizes(out.shape, moved), axis=place
    )
    result, was_inside = view(taken, moved, out.shape), each("Equal", inside, positions)
    if mode != GatherScatterMode.FILL_OR_DROP or was_inside.tensor.is_all(True):
        return result
    filler = view(tensors.constant(fill_value, out.dtype))
    return select(out, was_inside.renumbered(added, out.shape), filler, result)


def _pad(out: ShapedArray, x: View, value: View, *, padding_config: Any) -> View:
    before, after, between = zip(*padding_config, strict=True)
    if any(between):
        raise Unsupported("padding between elements")
    return view(apply("Pad", x.full(), integers(before + after), value.full(), shape=out.shape))


def _reverse(_: ShapedArray, x: View, *, dimensions: Sequence[int]) -> View:
    first, beyond = [-1] * len(dimensions), [np.iinfo(np.int32).min] * len(dimensions)
    return view(apply("Slice", x.full(), *map(integers, (first, beyond, dimensions, first))))


RULES: dict[str, Rule] = {
    "broadcast_in_dim": lambda out, x, **p: x.renumbered(p["broadcast_dimensions"], out.shape),
    "concatenate": _concatenate,
    "dynamic_slice": _dynamic_slice,
    "gather": _gather,
    "pad": _pad,
    "reshape": _reshape,
    "rev": _reverse,
    "slice": _slice,
    "split": _split,
    "squeeze": lambda out, x, **_: reshaped(x, out.shape),
    "stack": _stack,
    "transpose": lambda _, x, *, permutation: _transposed(x, permutation),
    "unstack": _unstack,
}
