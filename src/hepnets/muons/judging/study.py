"""F1, accuracy and MAE at pT thresholds of 0, 1, … 99 GeV, for the sample and each replica.

A track passes the thresholds up to the floor of its pT, so one counting sort into whole GeV and
a cumulative sum give every threshold at once. Each curve has the shape (1 + replicas, 100).
"""

from dataclasses import replace

import numpy as np

from hepnets.reporting.bootstrap import Bootstrap, ratio

THRESHOLDS_GEV = np.arange(100)
QUOTED_GEV = (20, 25)
MAE_REACH_GEV = 10


def f1_and_accuracy(
    true_gev: np.ndarray, predicted_gev: np.ndarray, bootstrap: Bootstrap
) -> tuple[np.ndarray, np.ndarray]:
    """F1 and accuracy of `predicted >= threshold` as a classifier of `true >= threshold`.

    As in scikit-learn, F1 is 0 at a threshold that no true or predicted pT reaches.
    """

    def passing(passed: np.ndarray) -> np.ndarray:
        return at_least(bootstrap.histogram(passed, len(THRESHOLDS_GEV) + 1))

    true = _thresholds_passed(true_gev, len(THRESHOLDS_GEV))
    predicted = _thresholds_passed(predicted_gev, len(THRESHOLDS_GEV))
    both = passing(np.minimum(true, predicted))
    tracks, both = both[:, :1], both[:, 1:]
    wrong = passing(np.maximum(true, predicted))[:, 1:] - both
    return np.nan_to_num(ratio(2 * both, 2 * both + wrong)), 1 - wrong / tracks


def mae_gev(true_gev: np.ndarray, predicted_gev: np.ndarray, bootstrap: Bootstrap) -> np.ndarray:
    """The mean absolute error of tracks from 10 GeV under the threshold to 10 GeV over it."""
    thresholds = len(THRESHOLDS_GEV) + MAE_REACH_GEV
    passed = _thresholds_passed(true_gev, thresholds)
    passed[~np.isfinite(predicted_gev)] = 0
    whole_gev = np.arange(thresholds + 1)[:, None] - 1
    offset = whole_gev - THRESHOLDS_GEV
    near = (whole_gev >= 0) & (offset >= -MAE_REACH_GEV) & (offset < MAE_REACH_GEV)
    errors = replace(bootstrap, weights=np.where(passed > 0, np.abs(predicted_gev - true_gev), 0))
    return ratio(*(sums.histogram(passed, thresholds + 1) @ near for sums in (errors, bootstrap)))


def at_least(histogram: np.ndarray) -> np.ndarray:
    """For each row of bins, the sum from each bin to the last."""
    return histogram[:, ::-1].cumsum(axis=1)[:, ::-1]


def _thresholds_passed(pt_gev: np.ndarray, thresholds: int) -> np.ndarray:
    """How many of 0, 1, … `thresholds` − 1 GeV each pT reaches: none for NaN."""
    return np.fmax(np.floor(pt_gev) + 1, 0).clip(max=thresholds).astype(np.uint8)
