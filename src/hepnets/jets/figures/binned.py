"""Weighted profiles: the mean of one quantity in bins of another."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from hepnets.training.bootstrap import ratio

_MOST_BINS = 12
_FEWEST_JETS_PER_BIN = 50


def equal_count_bins(values: np.ndarray) -> np.ndarray:
    """The bin of each value, with about as many values in every bin."""
    bins = int(np.clip(len(values) // _FEWEST_JETS_PER_BIN, 1, _MOST_BINS))
    return np.searchsorted(np.quantile(values, np.arange(1, bins) / bins), values)


def bin_means(bins: np.ndarray, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return ratio(np.bincount(bins, weights * values), np.bincount(bins, weights))


def draw_profile(
    axes: Axes, x: np.ndarray, y: np.ndarray, weights: np.ndarray, **style: Any
) -> None:
    """The mean of `y` and its standard error, against `x`."""
    if len(x) == 0:
        return
    bins = equal_count_bins(x)
    mean = bin_means(bins, y, weights)
    scatter = np.bincount(bins, (weights * (y - mean[bins])) ** 2)
    error = ratio(np.sqrt(scatter), np.bincount(bins, weights))
    axes.errorbar(bin_means(bins, x, np.abs(weights)), mean, error, marker="o", **style)
