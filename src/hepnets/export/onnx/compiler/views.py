"""Arrays as JAX sees them, over ONNX tensors that keep whatever layout they were made in."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from hepnets.export.onnx.compiler.tensors import Shape, Tensor, expand, reshape, transpose

# For each axis of a tensor, the axis of the array that it holds, or None where its size is 1.
Layout = tuple[int | None, ...]


@dataclass(frozen=True)
class View:
    """An array of `shape`, which repeats along the axes that `layout` does not name."""

    tensor: Tensor
    layout: Layout
    shape: Shape

    @property
    def axes(self) -> list[int]:
        """The axes that the tensor holds, in its order."""
        return [axis for axis in self.layout if axis is not None]

    def renumbered(self, new_axes: Mapping[int, int] | Sequence[int], shape: Shape) -> "View":
        """The same tensor, with the array's axis i becoming `new_axes[i]`."""
        layout = tuple(None if axis is None else new_axes[axis] for axis in self.layout)
        return View(self.tensor, layout, tuple(shape))

    def aligned(self, layout: Layout) -> Tensor:
        """The tensor in another layout, with size 1 along the axes that it does not hold."""
        tensor, wanted = self.tensor, [axis for axis in layout if axis in self.axes]
        if wanted != self.axes:
            places = iter(map(self.layout.index, wanted))
            order = [p if axis is None else next(places) for p, axis in enumerate(self.layout)]
            tensor = transpose(tensor, order)
        return reshape(tensor, sizes(self.shape, [a if a in wanted else None for a in layout]))

    def full(self, layout: Iterable[int | None] | None = None) -> Tensor:
        """The tensor with every repeat written out, by default in JAX's own layout."""
        layout = tuple(range(len(self.shape)) if layout is None else layout)
        return expand(self.aligned(layout), sizes(self.shape, layout))


def view(tensor: Tensor, layout: Iterable[int | None] | None = None, shape: Shape = ()) -> View:
    """By default the array that the tensor itself is."""
    if layout is None:
        layout, shape = range(len(tensor.shape)), tensor.shape
    held = (None if size == 1 else axis for axis, size in zip(layout, tensor.shape, strict=True))
    return View(tensor, tuple(held), tuple(shape))


def sizes(shape: Shape, layout: Iterable[int | None]) -> Shape:
    return tuple(1 if axis is None else shape[axis] for axis in layout)


def long_axes(shape: Shape) -> list[int]:
    return [axis for axis, size in enumerate(shape) if size != 1]


def common_layout(views: Sequence[View], also: Iterable[int] = ()) -> Layout:
    """A layout with the axes of all `views` and `also`, as near as can be to the largest's."""
    needed = {*also, *(axis for one in views for axis in one.axes)}
    lead = max(views, key=lambda one: (not one.tensor.is_constant, len(one.axes)))
    missing = sorted(needed - set(lead.axes))
    if len(missing) > lead.layout.count(None) and lead.axes == sorted(lead.axes):
        return tuple(sorted(needed))
    layout = [missing.pop(0) if axis is None and missing else axis for axis in lead.layout]
    return (*layout, *missing)
