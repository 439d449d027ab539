"""How far a cut on a score changes the background's spectrum in a spectator, such as the mass."""

import math
from itertools import chain

import numpy as np

from hepnets.core.files import Json
from hepnets.data.rows import Columns
from hepnets.jets.metrics.roc import FEWEST_PASSING, Tail
from hepnets.reporting.bootstrap import Bootstrap, effective_rows, error_of, ratio

MISTAGS_PERCENT = (20, 1)

_BINS = 20
_INDEPENDENT_CUTS = (20, 200)  # the fewest and the most
_JETS_DEALT = 2_000_000  # for them in all, if that gives enough


def sculpting(scores: np.ndarray, spectators: Columns, bootstrap: Bootstrap) -> Json:
    """For background jets: each spectator's `jsd_20` and `jsd_1`, with errors and floors.

    A figure is NaN where `passing_cut` finds no cut.
    """
    cuts = {percent: passing_cut(scores, bootstrap.weights, percent) for percent in MISTAGS_PERCENT}
    keys = {
        p: [f"jsd_{p}{part}" for part in ("", "_error", "_floor", "_floor_error")] for p in cuts
    }
    found = {name: dict.fromkeys(chain(*keys.values()), np.nan) for name in spectators}
    if usable := {percent: cut for percent, cut in cuts.items() if np.isfinite(cut)}:
        for name, values in spectators.items():
            bins = _bins(values, bootstrap.weights)
            for percent, cut in usable.items():
                figures = _divergence(bins, scores >= cut, bootstrap)
                found[name] |= zip(keys[percent], figures, strict=True)
    return found


def passing_cut(scores: np.ndarray, weights: np.ndarray, percent: float) -> float:
    """The tightest cut that this share of the jets passes.

    It is NaN if they are too few, or if so many scores tie that twice the share would pass.
    """
    if effective_rows(weights) * percent / 100 < FEWEST_PASSING:
        return np.nan
    tail = Tail.of(scores, weights, np.ones(len(scores), bool))
    cut = tail.cuts_for(percent / 100)
    return float(cut) if tail.at(cut) < 2 * percent / 100 else np.nan


def jensen_shannon(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The divergence of histograms (..., bins), in bits: 0 for one shape, 1 for no overlap."""
    counts = np.stack([first, second]).clip(min=0)  # negative weights can outweigh a bin's others
    shapes = ratio(counts, counts.sum(axis=-1, keepdims=True))
    terms = shapes * np.log2(np.where(shapes > 0, ratio(shapes, shapes.mean(axis=0)), 1))
    return terms.sum(axis=-1).mean(axis=0)


def _bins(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each jet's bin, of 20 with equal weight. A value that would fill several has its own."""
    tail = Tail.of(values, weights, np.ones(len(values), bool))
    edges, repeats = np.unique(tail.cuts_for(np.arange(1, _BINS) / _BINS), return_counts=True)
    edges = np.union1d(edges, np.nextafter(edges[repeats > 1], np.inf))
    return np.searchsorted(edges, values, "right").astype(np.uint8)


def _divergence(bins: np.ndarray, passes: np.ndarray, bootstrap: Bootstrap) -> list[float]:
    """Between the passing and the failing jets: its value and error, then those of its floor."""
    counts = bootstrap.histogram(2 * bins + passes, 2 * _BINS)
    failing, passing = counts[:, 0::2], counts[:, 1::2]
    found = jensen_shannon(passing, failing)
    share = passing[0].sum() / counts[0].sum()
    floors = _of_independent_cuts(bins, bootstrap.weights, round(1 / share))
    return [float(found[0]), error_of(found), float(np.nanmean(floors)), float(np.nanstd(floors))]


def _of_independent_cuts(bins: np.ndarray, weights: np.ndarray, hands: int) -> np.ndarray:
    """The divergences of random cuts: the jets are dealt into `hands`, and each passes in turn."""
    random, divergences = np.random.default_rng(0), []
    cuts = np.clip(hands * _JETS_DEALT // len(bins), *_INDEPENDENT_CUTS)
    for _ in range(math.ceil(cuts / hands)):
        cells = _BINS * random.integers(hands, size=len(bins)) + bins
        passing = np.bincount(cells, weights, hands * _BINS).reshape(hands, _BINS)
        divergences.append(jensen_shannon(passing, passing.sum(axis=0) - passing))
    return np.concatenate(divergences)
