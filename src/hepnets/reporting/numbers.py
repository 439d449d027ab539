"""The numbers of a figure, read from what is drawn in it, so that the two cannot differ."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.category import StrCategoryFormatter
from matplotlib.collections import FillBetweenPolyCollection, PathCollection, QuadMesh
from matplotlib.container import BarContainer, Container, ErrorbarContainer
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.patches import StepPatch
from matplotlib.ticker import FixedLocator, FuncFormatter

from hepnets.data.columns import FORMULA, SIGNED_NUMBER

_TEXTS = ("series", "kind", "x_axis", "y_axis")
_NUMBERS = ("x", "x_low", "x_high", "y", "y_low", "y_high", "value")
_UNLABELLED = re.compile(r"(_child\d+|_container\d+|_nolegend_)?")

Drawn = tuple[str, dict[str, Any]]  # the kind of artist, and its arrays under names of `_NUMBERS`


def figure_csv(figure: Figure) -> str:
    """A row for each point, bin or cell. Columns that nothing fills are left out."""
    rows = [row for axes in figure.axes if axes.get_label() != "<colorbar>" for row in _rows(axes)]
    filled = {name for row in rows for name in row}
    text = io.StringIO()
    writer = csv.DictWriter(text, [*_TEXTS, *filter(filled.__contains__, _NUMBERS)])
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def _rows(axes: Axes) -> Iterator[dict[str, str]]:
    """A series is named by its `gid` or label, and one without them like the one before it."""
    shared = {"x_axis": _cell(axes.get_xlabel()), "y_axis": _cell(axes.get_ylabel())}
    writers = {"x": _writer(axes.xaxis), "y": _writer(axes.yaxis)}
    owners = {child: one for one in axes.containers for child in one.get_children()}
    series, seen = "", set()
    for artist in axes.get_children():
        whole = owners.get(artist, artist)
        if id(whole) in seen or not (drawn := _drawn(whole, axes)):
            continue
        seen.add(id(whole))
        label = str(whole.get_label() or "")
        series = artist.get_gid() or (series if _UNLABELLED.fullmatch(label) else label)
        kind, arrays = drawn
        columns = [np.ma.filled(array, np.nan).ravel() for array in arrays.values()]
        for values in zip(*columns, strict=True):
            cells = {n: writers.get(n, _number)(v) for n, v in zip(arrays, values, strict=True)}
            yield {"series": _cell(series), "kind": kind, **shared, **cells}


def _drawn(artist: Artist | Container, axes: Axes) -> Drawn | None:
    """None for what holds no data: text, frames, and guide lines that span the axes."""
    match artist:
        case ErrorbarContainer():
            return "points", _error_bars(artist)
        case BarContainer():
            boxes = _boxes(np.array([bar.get_bbox().extents for bar in artist]))
            along = "x" if artist.orientation == "vertical" else "y"
            return "bars", boxes | {along: (boxes[f"{along}_low"] + boxes[f"{along}_high"]) / 2}
        case Line2D() if artist.get_transform() == axes.transData:
            return "line", _points(artist.get_xydata())
        case PathCollection():
            return "points", _points(artist.get_offsets())
        case StepPatch():
            heights, edges, _ = artist.get_data()
            bins = {"x": (edges[:-1] + edges[1:]) / 2, "x_low": edges[:-1], "x_high": edges[1:]}
            return "bins", bins | {"y": heights.astype(float)}
        case FillBetweenPolyCollection():
            return "band", _band(_vertices(artist))
        case ContourSet():
            return "contour", _points(_vertices(artist))
        case AxesImage():
            return "cells", _cells(artist)
        case QuadMesh():
            corners = np.asarray(artist.get_coordinates())
            extents = np.concatenate([corners[:-1, :-1], corners[1:, 1:]], axis=-1)
            return "cells", _boxes(extents) | {"value": np.ma.asarray(artist.get_array(), float)}
    return None


def _points(xy: Any) -> dict[str, Any]:
    return dict(zip("xy", np.ma.asarray(xy, float).T, strict=True))


def _boxes(extents: np.ndarray) -> dict[str, Any]:
    return dict(zip(("x_low", "y_low", "x_high", "y_high"), extents.reshape(-1, 4).T, strict=True))


def _vertices(collection: Any) -> np.ndarray:
    return np.concatenate([np.empty((0, 2)), *(path.vertices for path in collection.get_paths())])


def _error_bars(container: ErrorbarContainer) -> dict[str, Any]:
    line, _, collections = container.lines
    arrays = _points(line.get_xydata()) if line else {}
    directions = [0] * container.has_xerr + [1] * container.has_yerr
    for direction, bars in zip(directions, collections, strict=True):
        ends = _vertices(bars)[:, direction].reshape(-1, 2)
        arrays[f"{'xy'[direction]}_low"], arrays[f"{'xy'[direction]}_high"] = ends.T
    return arrays


def _band(outline: np.ndarray) -> dict[str, Any]:
    outline = outline[np.lexsort(outline.T[::-1])]
    x, first, count = np.unique(outline[:, 0], return_index=True, return_counts=True)
    return {"x": x, "y_low": outline[first, 1], "y_high": outline[first + count - 1, 1]}


def _cells(image: AxesImage) -> dict[str, Any]:
    values: Any = np.ma.asarray(image.get_array(), float)
    left, right, bottom, top = image.get_extent()
    rows = (top, bottom) if image.origin == "upper" else (bottom, top)
    y, x = (
        np.linspace(*ends, 2 * count + 1)[1::2]
        for ends, count in zip((rows, (left, right)), values.shape, strict=True)
    )
    return dict(zip("xy", np.meshgrid(x, y), strict=True)) | {"value": values}


def _writer(axis: Axis) -> Callable[[float], str]:
    """Along an axis of names, such as classes, a place is written as the nearest name."""
    locator, formatter = axis.get_major_locator(), axis.get_major_formatter()
    is_named = isinstance(locator, FixedLocator) and isinstance(formatter, FuncFormatter)
    if not (is_named or isinstance(formatter, StrCategoryFormatter)):
        return _number
    ticks = np.asarray(locator())
    names = [_cell(name) for name in formatter.format_ticks(ticks.tolist())]
    return lambda place: names[np.abs(ticks - place).argmin()]


def _number(value: float) -> str:
    return f"{value:.8g}" if np.isfinite(value) else ""


def _cell(text: str) -> str:
    text = text.replace(r"\$", "$")  # as it was before `literal`
    return f"'{text}" if re.match(FORMULA, text) and not re.match(SIGNED_NUMBER, text) else text
