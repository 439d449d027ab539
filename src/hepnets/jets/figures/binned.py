"""Weighted spectra, and profiles: the mean of one quantity in bins of another."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import SymmetricalLogLocator

from hepnets.reporting.bootstrap import blocks, ratio

_MOST_BINS = 12
_FEWEST_JETS_PER_BIN = 50
_JETS_FOR_EDGES = 100_000
_PEAKED = 0.3  # a bin with this share leaves the others flat on a linear axis
_LONG_TAILS = 15  # a range of so many times its middle half needs a logarithmic axis


def thinned(values: np.ndarray) -> np.ndarray:
    """At most 100,000 of the values, taken evenly: enough to estimate quantiles."""
    return values[:: len(values) // _JETS_FOR_EDGES + 1]


def edges_on(axes: Axes, values: np.ndarray, bins: int) -> np.ndarray:
    """Choose the x axis's scale for these values, and give about so many even bins on it."""
    values = thinned(values)
    low, lower, upper, high = np.quantile(values, (0.002, 0.25, 0.75, 0.998)).astype(float)
    if high - low > _LONG_TAILS * (upper - lower) > 0:
        if low > 0:
            axes.set_xscale("log")
        else:
            axes.set_xscale("asinh", linear_width=upper - lower)
            axes.xaxis.set_major_locator(
                SymmetricalLogLocator(linthresh=10 * (upper - lower), base=10)
            )
            axes.locator_params("x", numticks=5)
    elif low == high or np.array_equal(values, values.round()):
        width = np.ceil((high - low + 1) / bins)
        return np.arange(np.floor(low) - 0.5, high + width, width)
    scale = axes.xaxis.get_transform()
    start, stop = scale.transform(np.array([low, high]))
    return scale.inverted().transform(np.linspace(start, stop, bins + 1))


@dataclass(frozen=True)
class Spectrum:
    """The share of the weight in each bin. The outermost bins take what lies beyond them."""

    edges: np.ndarray
    shares: np.ndarray
    errors: np.ndarray

    @classmethod
    def of(
        cls, x: np.ndarray, edges: np.ndarray, weights: np.ndarray, chosen: np.ndarray | slice
    ) -> Self:
        bins, weights = np.searchsorted(edges[1:-1], x[chosen], "right"), weights[chosen]
        sums, squares = (np.bincount(bins, w, len(edges) - 1) for w in (weights, weights**2))
        return cls(edges, ratio(sums, sums.sum()), ratio(np.sqrt(squares), sums.sum()))

    @property
    def is_peaked(self) -> bool:
        return bool(self.shares.max() > _PEAKED)

    def draw(self, axes: Axes, **style: Any) -> None:
        axes.stairs(np.nan_to_num(self.shares), self.edges, linewidth=1.5, **style)

    def draw_points(self, axes: Axes, **style: Any) -> None:
        centres, style = (self.edges[:-1] + self.edges[1:]) / 2, {"ls": "none"} | style
        axes.errorbar(centres, self.shares, self.errors, marker="o", elinewidth=1, ms=3, **style)


@dataclass(frozen=True)
class Profile:
    """The weighted mean of y in bins of x, which by default hold about equally many jets."""

    x: np.ndarray  # the mean in each bin
    mean: np.ndarray
    error: np.ndarray  # of the mean
    spread: np.ndarray  # the standard deviation

    @classmethod
    def of(
        cls,
        x: np.ndarray,
        y: np.ndarray,
        weights: np.ndarray,
        chosen: np.ndarray | None = None,
        edges: np.ndarray | None = None,
    ) -> Self:
        """Of all jets, or the `chosen`. Of the bins of given `edges`, sparse ones are left out."""
        chosen = np.ones(len(x), bool) if chosen is None else chosen
        fewest = 1 if edges is None else _FEWEST_JETS_PER_BIN / 2
        edges = _inner_edges(thinned(x[chosen])) if edges is None else edges[1:-1]
        sums = np.zeros((9, len(edges) + 1))
        for rows in blocks(len(x)):
            taken = np.flatnonzero(chosen[rows])
            own_x, own_y, w = x[rows][taken], y[rows][taken], weights[rows][taken]
            bins, wy = np.searchsorted(edges, own_x), w * own_y
            terms = w != 0, np.abs(w), np.abs(w) * own_x, w, wy, wy * own_y, w * w, w * wy, wy * wy
            sums += [np.bincount(bins, term, len(edges) + 1) for term in terms]
        count, size, size_x, w, wy, wyy, ww, wwy, wwyy = sums
        mean = ratio(wy, w)
        scatter, variance = wwyy - 2 * mean * wwy + mean**2 * ww, ratio(wyy, w) - mean**2
        error, spread = ratio(np.sqrt(scatter.clip(min=0)), w), np.sqrt(variance.clip(min=0))
        filled = count >= fewest
        return cls(size_x[filled] / size[filled], mean[filled], error[filled], spread[filled])

    def draw(self, axes: Axes, **style: Any) -> None:
        axes.errorbar(self.x, self.mean, self.error, marker="o", **style)


def _inner_edges(values: np.ndarray) -> np.ndarray:
    bins = min(len(values) // _FEWEST_JETS_PER_BIN, _MOST_BINS)
    return np.quantile(values, np.arange(1, bins) / bins) if bins > 1 else np.empty(0)
