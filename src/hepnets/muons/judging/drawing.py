"""What the plots of a muon report share. Each overlays the metrics of one model or several."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

from hepnets.core.files import Json
from hepnets.muons.judging import deployed
from hepnets.muons.judging.binned import fraction
from hepnets.reporting.style import literal

Models = Mapping[str, Json]

GUIDE_LINE: Json = {"color": "grey", "linewidth": 0.8, "linestyle": ":", "zorder": 1}
_COLOURS = 10  # in the style's cycle


def values_of(figures: Json, name: str) -> np.ndarray:
    """A metric's values and errors as two rows. JSON's null becomes NaN again."""
    return np.array([figures[name], figures[f"{name}_error"]], float)


def has_values(models: Models, group: str, name: str) -> bool:
    return any(
        np.isfinite(np.array(metrics.get(group, {}).get(name, []), float)).any()
        for metrics in models.values()
    )


def pooled(bins: Json, name: str, least: int) -> tuple[np.ndarray, np.ndarray]:
    """The ends (2, points) and `values_of` a binned fraction, in bins of `least` tracks or more.

    Bins are joined from the left. What is left over at the right joins the last of them.
    """
    tracks = np.array(bins[f"{name}_tracks"])
    passed = np.nan_to_num(np.array(bins[name], float)) * tracks
    pools: list[list[int]] = []
    for place in np.flatnonzero(tracks).tolist():
        if not pools or min(tracks[pools[-1]].sum(), tracks[place:].sum()) >= least:
            pools.append([])
        pools[-1].append(place)
    ends = [[bins["edges"][pool[0]], bins["edges"][pool[-1] + 1]] for pool in pools]
    counts = (np.array([column[pool].sum() for pool in pools]) for column in (passed, tracks))
    return np.reshape(ends, (-1, 2)).T, np.array(fraction(*counts))


def draw_bins(
    axes: Axes,
    ends: np.ndarray,
    values: np.ndarray,
    style: Json,
    *,
    logarithmic: bool = False,
    joined: bool = False,
) -> None:
    """A point in the middle of each bin, with a bar as wide as the bin."""
    middle = np.sqrt(ends.prod(axis=0)) if logarithmic else ends.mean(axis=0)
    style = style | {"linewidth": 0.7 * joined, "elinewidth": 1}
    axes.errorbar(middle, values[0], values[1], np.abs(ends - middle), **style)


def ends_of(bins: Json) -> np.ndarray:
    return np.array([bins["edges"][:-1], bins["edges"][1:]], float)


def draw_rows(axes: Axes, names: list[str], values: Mapping[str, np.ndarray]) -> None:
    """A row for each name, in which each model has a point."""
    offsets = np.linspace(-0.4, 0.4, len(values) + 2)[1:-1]
    for index, (model, (value, error)) in enumerate(values.items()):
        style: Json = style_of(index, model) | {"linestyle": "none"}
        axes.errorbar(value, np.arange(len(names)) + offsets[index], xerr=error, **style)
    name_rows(axes, names)


def name_rows(axes: Axes, names: list[str]) -> None:
    axes.set_yticks(range(len(names)), [literal(name) for name in names])
    axes.set_yticks([], minor=True)
    axes.set_ylim(len(names) - 0.4, -0.6)


def style_of(index: int, label: str) -> Json:
    """A model keeps its colour in every plot, and the first is drawn on top."""
    style = {
        "color": f"C{index % _COLOURS}",
        "linestyle": ("-", "--", ":")[index // _COLOURS % 3],
        "marker": "os"[index // _COLOURS % 2],
        "label": literal(label),
        "zorder": 3 if index == 0 else 2,
    }
    is_deployed = label == deployed.NAME
    return style | ({"color": "black", "marker": "s", "fillstyle": "none"} if is_deployed else {})


def make_logarithmic(axes: Axes, which: str) -> None:
    """With plain numbers as ticks, and only if something on the axis is positive."""
    axis = axes.xaxis if which == "x" else axes.yaxis
    if np.isfinite(axis.get_minpos()):
        axes.set(**{f"{which}scale": "log"})
        axis.set_major_locator(LogLocator(subs=(1, 3)))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(NullFormatter())
