"""Cuts at the 90% working point, and the rate that passes them."""

import math
from collections.abc import Callable

import numpy as np

from hepnets.core.files import Json
from hepnets.muons.judging.spectrum import Spectrum
from hepnets.reporting.bootstrap import Bootstrap

THRESHOLDS_GEV = (4, 5, 7, 10, 12, 15, 18, 22, 26, 30, 35, 40, 50)
MAIN_THRESHOLD_GEV = 22
EFFICIENCY_PERCENT = 90
MIN_TRACKS_FOR_CUT = 10  # with fewer, no track can fail at 90%
CUT_NAMES = ("cut_gev", "cut_low_gev", "cut_high_gev")  # in a calibration
_WINDOW_RATIO = 24.5 / 22


def at_threshold(true_gev: np.ndarray, threshold_gev: float) -> np.ndarray:
    """Which tracks fix a threshold's cut: for 22 GeV, those from 22 up to 24.5 GeV."""
    return (true_gev >= threshold_gev) & (true_gev < threshold_gev * _WINDOW_RATIO)


def working_cut(predicted_gev: np.ndarray, percent: float = EFFICIENCY_PERCENT) -> float:
    """The highest cut that 90% of these tracks reach.

    NaN where the tracks are too few, or where over a tenth have no prediction.
    """
    if len(predicted_gev) < MIN_TRACKS_FOR_CUT:
        return np.nan
    last = math.ceil(len(predicted_gev) * percent / 100) - 1
    return -float(np.partition(-predicted_gev, last)[last])  # NaN comes last


def replica_cuts(predicted_gev: np.ndarray, bootstrap: Bootstrap) -> np.ndarray:
    """The working cut of these tracks, in the sample and in each replica: (1 + replicas,).

    A sample of a narrow pT range can have millions in one window. So the sorted tracks are counted
    in runs, and one by one only in the run that holds a replica's cut.
    """
    tracks = len(predicted_gev)
    if tracks < MIN_TRACKS_FOR_CUT:
        return np.full(len(bootstrap.draws), np.nan)
    order, length = np.argsort(-predicted_gev), math.isqrt(tracks)
    ordered = Bootstrap(np.broadcast_to(1.0, tracks), bootstrap.bucket[order], bootstrap.draws)
    in_runs = ordered.histogram(np.arange(tracks) // length, tracks // length + 1)
    before = np.cumulative_sum(in_runs, axis=1, include_initial=True)
    needed = np.ceil(before[:, -1:] * EFFICIENCY_PERCENT / 100)
    run = (before[:, 1:] >= needed).argmax(axis=1, keepdims=True)
    places = (run * length + np.arange(length)).clip(max=tracks - 1)
    counts = np.take_along_axis(ordered.draws, ordered.bucket[places], axis=1)
    passing = np.take_along_axis(before, run, axis=1) + counts.cumsum(axis=1)
    return predicted_gev[order[places[:, 0] + (passing >= needed).argmax(axis=1)]]


def cut_and_interval(predicted_gev: np.ndarray) -> list[float]:
    """The working cut of these tracks, then the lower and upper ends of its 68% interval."""
    tracks = len(predicted_gev)
    spread = np.sqrt(EFFICIENCY_PERCENT * (100 - EFFICIENCY_PERCENT) / max(tracks, 1))
    percents = EFFICIENCY_PERCENT + np.array([0, spread, -spread])
    return [working_cut(predicted_gev, percent) for percent in percents]


def monotonic_cuts(cuts_of: Callable[[list[int]], list[float]], count: int) -> np.ndarray:
    """(3, count): cuts that never fall from one threshold to the next, and their intervals.

    `cuts_of` gives a cut and its interval from the pooled tracks of some thresholds. Neighbours
    whose cuts fall are pooled until none do, as in isotonic regression. Moving one cut to the
    other would let a window of ten tracks overrule one of a thousand.
    """
    pools: list[list[int]] = []
    for place in range(count):
        if not np.isnan(cuts_of([place])[0]):
            pools.append([place])
        while len(pools) > 1 and cuts_of(pools[-2])[0] > cuts_of(pools[-1])[0]:
            pools[-2:] = [pools[-2] + pools[-1]]
    cuts = np.full((count, 3), np.nan)
    for pool in pools:
        cuts[pool] = cuts_of(pool)
    return cuts.T


def saved_cuts(calibration: Json) -> np.ndarray:
    """The cuts and intervals. Those of hepnets 0.1 may fall, and are pooled by track counts."""
    saved = np.array([calibration[name] for name in CUT_NAMES], float).T  # null is NaN

    def of_median_track(pool: list[int]) -> list[float]:
        ordered = sorted(pool, key=lambda place: saved[place, 0])
        tracks = np.cumsum([calibration["validation_tracks"][place] for place in ordered])
        return saved[ordered[np.searchsorted(tracks, tracks[-1] / 2)]]

    return monotonic_cuts(of_median_track, len(saved))


def rate_at_equal_efficiency(
    true_gev: np.ndarray, predicted_gev: np.ndarray, spectrum: Spectrum
) -> np.ndarray:
    """(1 + replicas,): the 22 GeV rate, with the cut fixed anew on each replica's own tracks."""
    window = at_threshold(true_gev, MAIN_THRESHOLD_GEV)
    cuts = replica_cuts(predicted_gev[window], spectrum.weighted[window])
    return spectrum.rates(predicted_gev, cuts, MAIN_THRESHOLD_GEV).diagonal()
