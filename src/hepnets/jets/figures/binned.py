"""Weighted profiles: the mean of one quantity in bins of another."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes

from hepnets.reporting.bootstrap import blocks, ratio

_MOST_BINS = 12
_FEWEST_JETS_PER_BIN = 50
_JETS_FOR_EDGES = 100_000


def thinned(values: np.ndarray) -> np.ndarray:
    """At most 100,000 of the values, taken evenly: enough to estimate quantiles."""
    return values[:: len(values) // _JETS_FOR_EDGES + 1]


@dataclass(frozen=True)
class Profile:
    """The weighted mean of y in bins of x that hold about equally many jets."""

    x: np.ndarray  # the mean in each bin
    mean: np.ndarray
    error: np.ndarray  # of the mean
    spread: np.ndarray  # the standard deviation

    @classmethod
    def of(
        cls, x: np.ndarray, y: np.ndarray, weights: np.ndarray, chosen: np.ndarray | None = None
    ) -> Self:
        """The profile of all jets, or of those where `chosen` is true."""
        chosen = np.ones(len(x), bool) if chosen is None else chosen
        edges = _inner_edges(thinned(x[chosen]))
        sums = np.zeros((8, len(edges) + 1))
        for rows in blocks(len(x)):
            taken = np.flatnonzero(chosen[rows])
            own_x, own_y, w = x[rows][taken], y[rows][taken], weights[rows][taken]
            bins, wy = np.searchsorted(edges, own_x), w * own_y
            terms = np.abs(w), np.abs(w) * own_x, w, wy, wy * own_y, w * w, w * wy, wy * wy
            sums += [np.bincount(bins, term, len(edges) + 1) for term in terms]
        size, size_x, w, wy, wyy, ww, wwy, wwyy = sums
        mean = ratio(wy, w)
        scatter, variance = wwyy - 2 * mean * wwy + mean**2 * ww, ratio(wyy, w) - mean**2
        error, spread = ratio(np.sqrt(scatter.clip(min=0)), w), np.sqrt(variance.clip(min=0))
        filled = size > 0
        return cls(size_x[filled] / size[filled], mean[filled], error[filled], spread[filled])

    def draw(self, axes: Axes, **style: Any) -> None:
        axes.errorbar(self.x, self.mean, self.error, marker="o", **style)


def _inner_edges(values: np.ndarray) -> np.ndarray:
    bins = min(len(values) // _FEWEST_JETS_PER_BIN, _MOST_BINS)
    return np.quantile(values, np.arange(1, bins) / bins) if bins > 1 else np.empty(0)
