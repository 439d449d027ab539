"""Fractions and quantiles in bins, with errors that are valid even for a handful of tracks."""

import numpy as np

from hepnets.core.files import Json

ONE_SIGMA = np.array([0.158655, 0.5, 0.841345])
MIN_TRACKS_FOR_QUANTILES = 20
ETA_EDGES = np.arange(12, 26) / 10


def bin_of(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Each value's bin, or `len(edges) - 1` for NaN and values outside the edges."""
    reached = np.zeros(len(values), np.uint8)
    for edge in edges.astype(values.dtype):  # for so few edges, faster than a binary search
        reached += values >= edge
    return np.minimum(reached - 1, len(edges) - 1)  # 0 − 1 wraps to 255


def fraction(passed: np.ndarray | int, tracks: np.ndarray | int) -> tuple[np.ndarray, np.ndarray]:
    """The fraction, and half of Wilson's 68% interval, which is not empty at 0 or 1."""
    total = np.where(np.asarray(tracks) > 0, tracks, np.nan)
    value = passed / total
    return value, np.sqrt(value * (1 - value) * total + 0.25) / (total + 1)


def share(name: str, passed: np.ndarray) -> Json:
    """The fraction that passed, its error, and the number of tracks that were tried."""
    value, error = fraction(int(passed.sum()), len(passed))
    return {name: float(value), f"{name}_error": float(error), f"{name}_tracks": len(passed)}


def binned_fraction(name: str, passed: np.ndarray, bins: np.ndarray, count: int) -> Json:
    """`share` in each of `count` bins. Tracks in bin `count` are left out."""
    tracks = np.bincount(bins, minlength=count)[:count]
    value, error = fraction(np.bincount(bins[passed], minlength=count)[:count], tracks)
    return {
        name: value.tolist(),
        f"{name}_error": error.tolist(),
        f"{name}_tracks": tracks.tolist(),
    }


def binned_residuals(residual: np.ndarray, bins: np.ndarray, count: int) -> Json:
    """The bias and resolution in each of `count` bins. Tracks in bin `count` are left out."""
    tracks = np.bincount(bins, minlength=count)[:count]
    groups = np.split(residual[np.argsort(bins, kind="stable")], tracks.cumsum())[:count]
    figures = [bias_and_resolution(group) for group in groups]
    return {"tracks": tracks.tolist()} | {key: [one[key] for one in figures] for key in figures[0]}


def bias_and_resolution(residual: np.ndarray) -> Json:
    """The median, and half the width of the central 68%, of the residuals that are not NaN."""
    ordered = np.sort(residual)
    tracks = int(np.searchsorted(ordered, np.inf))
    values, errors = np.full((2, len(ONE_SIGMA)), np.nan)
    if tracks >= MIN_TRACKS_FOR_QUANTILES:
        # The number of tracks under a quantile is binomial, whatever the distribution.
        spread = np.sqrt(ONE_SIGMA * (1 - ONE_SIGMA) / tracks)
        places = (ONE_SIGMA + np.outer([-1, 0, 1], spread)) * (tracks - 1)
        under = places.astype(int)
        below, values, above = ordered[under] + (ordered[under + 1] - ordered[under]) * (places % 1)
        errors = (above - below) / 2
    correlation = ONE_SIGMA[0] / ONE_SIGMA[2]  # of the two outer quantiles
    width_variance = errors[0] ** 2 + errors[2] ** 2 - 2 * correlation * errors[0] * errors[2]
    return {
        "bias": float(values[1]),
        "bias_error": float(errors[1]),
        "resolution": float(values[2] - values[0]) / 2,
        "resolution_error": float(np.sqrt(width_variance)) / 2,
    }
