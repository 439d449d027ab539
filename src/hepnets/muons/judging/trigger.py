"""Cuts at the 90% working point, and the rate that passes them."""

from dataclasses import replace

import numpy as np

from hepnets.muons.judging.study import at_least
from hepnets.training.bootstrap import Bootstrap, ratio

THRESHOLDS_GEV = (4, 5, 7, 10, 12, 15, 18, 22, 26, 30, 35, 40, 50)
MAIN_THRESHOLD_GEV = 22
EFFICIENCY_PERCENT = 90
MIN_TRACKS_FOR_CUT = 10  # with fewer, no track can fail at 90%
_WINDOW_RATIO = 24.5 / 22
_SPECTRUM_POWER = -1.5  # turns a gun flat in 1/pT, which falls as pT^−2, into pT^−3.5


def at_threshold(true_gev: np.ndarray, threshold_gev: float) -> np.ndarray:
    """The tracks that fix a threshold's cut: for 22 GeV, those from 22 up to 24.5 GeV."""
    return np.flatnonzero((true_gev >= threshold_gev) & (true_gev < threshold_gev * _WINDOW_RATIO))


def working_cuts(
    predicted_gev: np.ndarray, counts: np.ndarray, percent: float = EFFICIENCY_PERCENT
) -> np.ndarray:
    """The highest cut that 90% of these tracks reach, for each row of `counts` (rows, tracks).

    NaN where the tracks are too few, or where over a tenth have no prediction.
    """
    if len(predicted_gev) < MIN_TRACKS_FOR_CUT:
        return np.full(len(counts), np.nan)
    order = np.argsort(-predicted_gev)  # NaN comes last
    passing = counts[:, order].cumsum(axis=1, dtype=np.int32)
    needed = np.ceil(passing[:, -1:] * float(percent) / 100)
    return predicted_gev[order[(passing >= needed).argmax(axis=1)]]


def cut_and_interval(predicted_gev: np.ndarray) -> list[float]:
    """The working cut of these tracks, then the lower and upper ends of its 68% interval."""
    tracks = len(predicted_gev)
    spread = np.sqrt(EFFICIENCY_PERCENT * (100 - EFFICIENCY_PERCENT) / max(tracks, 1))
    percents = EFFICIENCY_PERCENT + np.array([0, spread, -spread])
    return [float(working_cuts(predicted_gev, np.ones((1, tracks)), one)[0]) for one in percents]


def with_rate_weights(bootstrap: Bootstrap, true_gev: np.ndarray) -> Bootstrap:
    return replace(bootstrap, weights=true_gev.astype(float) ** _SPECTRUM_POWER)


def rates(predicted_gev: np.ndarray, cuts: np.ndarray, weighted: Bootstrap) -> np.ndarray:
    """(1 + replicas, cuts): the weighted fraction of tracks that reach each cut."""
    ascending, place = np.unique(cuts, return_inverse=True)  # NaN comes last
    passed = np.zeros(len(predicted_gev), np.int16)
    candidates = np.flatnonzero(predicted_gev >= ascending[0])
    passed[candidates] = np.searchsorted(ascending, predicted_gev[candidates], side="right")
    passing = at_least(weighted.histogram(passed, len(ascending) + 1))
    return np.where(np.isnan(cuts), np.nan, ratio(passing[:, place + 1], passing[:, :1]))


def rate_at_equal_efficiency(
    true_gev: np.ndarray, predicted_gev: np.ndarray, weighted: Bootstrap
) -> np.ndarray:
    """(1 + replicas,): the 22 GeV rate, with the cut fixed anew on each replica's own tracks."""
    window = at_threshold(true_gev, MAIN_THRESHOLD_GEV)
    counts = weighted.draws.astype(np.uint8)[:, weighted.bucket[window]]
    # A few replicas at a time, since a narrow gun can put every track in the window.
    groups = np.array_split(counts, len(counts) // 16 + 1)
    cuts = np.concatenate([working_cuts(predicted_gev[window], group) for group in groups])
    return rates(predicted_gev, cuts, weighted).diagonal()
