"""ROC curves with weights of either sign, which scikit-learn's refuse.

Signal and background are sorted separately. That gives the exact area, and any point of the curve
by a binary search, so the whole curve, with a point for every jet, is never held.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hepnets.reporting.bootstrap import Bootstrap, Estimates, blocks, ratio

EFFICIENCIES_PERCENT = (50, 30)
FEWEST_PASSING = 10  # jets, for a cut to be placed: its rate is then known to a third
CURVE_EFFICIENCIES = np.arange(1, 1001) / 1000
BAND_EFFICIENCIES = CURVE_EFFICIENCIES[9::10]

_REPLICA_EFFICIENCIES = CURVE_EFFICIENCIES[4::5]


def first_reaching(passing: np.ndarray, efficiency: np.ndarray | float) -> np.ndarray:
    """The index at which `passing` first reaches `efficiency`. Negative weights make it dip."""
    return np.searchsorted(np.maximum.accumulate(passing), efficiency)


@dataclass(frozen=True)
class Tail:
    """The fraction of one class's weight that passes any cut; NaN if it has no positive weight."""

    scores: np.ndarray  # (distinct,) ascending
    passing: np.ndarray  # (distinct + 1,) at each of these scores, and then above them all

    @classmethod
    def of(cls, scores: np.ndarray, weights: np.ndarray, in_class: np.ndarray) -> Self:
        scores = scores[in_class]
        passing = np.append(weights[in_class], 0)
        if len(scores) and np.ptp(passing[:-1]) > 0:  # equal weights need no slow `argsort`
            passing[:-1] = passing[np.argsort(scores)]
        scores.sort()
        np.cumsum(passing[::-1], out=passing[::-1])
        passing /= passing[0] if passing[0] > 0 else np.nan
        is_new = np.ones(len(passing), bool)
        is_new[1:-1] = scores[1:] != scores[:-1]
        scores = scores[is_new[:-1]]
        return cls(scores, passing[is_new])

    @property
    def has_weight(self) -> bool:
        return bool(self.passing[0] > 0)

    def at(self, cuts: np.ndarray) -> np.ndarray:
        """The fraction whose score is at least each cut."""
        return self.passing[np.searchsorted(self.scores, cuts)]

    def cuts_for(self, efficiency: np.ndarray | float) -> np.ndarray:
        """The tightest cut that keeps at least this fraction."""
        return self.scores[::-1][first_reaching(self.passing[-2::-1], efficiency)]


@dataclass(frozen=True)
class Roc:
    """The fractions of signal and background weight that pass some cuts, the tightest first.

    They are NaN for a class without positive weight. Leading axes, if any, are replicas.
    """

    cuts: np.ndarray  # (cuts,) a jet passes if its score is at least this; the first is infinite
    signal: np.ndarray  # (..., cuts)
    background: np.ndarray  # (..., cuts)
    auc: np.ndarray  # (...) the chance that signal outscores background, with ties as a half

    @classmethod
    def of(cls, scores: np.ndarray, is_signal: np.ndarray, weights: np.ndarray) -> Self:
        """The exact area, and the exact points on both sides of each of `CURVE_EFFICIENCIES`."""
        signal = Tail.of(scores, weights, is_signal)
        background = Tail.of(scores, weights, ~is_signal)
        reaching = signal.cuts_for(CURVE_EFFICIENCIES) if signal.has_weight else scores[:0]
        cuts = _around(reaching)[::-1]
        auc = _area(signal, background) if signal.has_weight else np.nan
        return cls(cuts, signal.at(cuts), background.at(cuts), np.array(auc))

    def background_at(self, efficiency: float) -> np.ndarray:
        """The background efficiency, interpolated where the signal's first reaches this."""
        after = np.argmax(self.signal >= efficiency, axis=-1, keepdims=True)
        (s0, s1), (b0, b1) = (
            [np.take_along_axis(curve, index, -1)[..., 0] for index in (after - 1, after)]
            for curve in (self.signal, self.background)
        )
        return b0 + (b1 - b0) * (efficiency - s0) / (s1 - s0)


def separation(scores: np.ndarray, is_signal: np.ndarray, bootstrap: Bootstrap) -> Estimates:
    """`auc`, `rejection_50` and `rejection_30`. Values are exact; replicas use binned scores."""
    exact = Roc.of(scores, is_signal, bootstrap.weights)
    replicas = _replicas(exact, scores, is_signal, bootstrap)
    figures = {"auc": np.append(exact.auc, replicas.auc[1:])}
    for percent in EFFICIENCIES_PERCENT:
        passing = float(exact.background_at(percent / 100))
        value = np.inf if passing <= 0 else 1 / passing
        # To first order, because a replica in which no background passes has no inverse.
        shifts = replicas.background_at(percent / 100)[1:] - passing
        with np.errstate(invalid="ignore"):
            figures[f"rejection_{percent}"] = np.append(value, value - value**2 * shifts)
    return figures


def mistag_band(
    exact: Roc, scores: np.ndarray, is_signal: np.ndarray, bootstrap: Bootstrap
) -> np.ndarray:
    """The 68% interval of the background efficiency at `BAND_EFFICIENCIES`: (2, points)."""
    replicas = _replicas(exact, scores, is_signal, bootstrap)
    passing = np.column_stack([replicas.background_at(one)[1:] for one in BAND_EFFICIENCIES])
    return np.quantile(passing[np.isfinite(passing).all(axis=1)], (0.16, 0.84), axis=0)


def _around(cuts: np.ndarray) -> np.ndarray:
    """Ascending edges, in which the scores equal to a cut have a bin of their own."""
    ends = np.array([-np.inf, np.inf], cuts.dtype)
    return np.unique(np.concatenate([ends, cuts, _just_above(cuts)]))


def _just_above(scores: np.ndarray) -> np.ndarray:
    return np.nextafter(scores, np.inf)


def _area(signal: Tail, background: Tail) -> float:
    outscored = 0.0
    for rows in blocks(len(signal.scores)):
        scores, shares = signal.scores[rows], signal.passing[:-1][rows] - signal.passing[1:][rows]
        outscored += np.sum(shares * (background.at(scores) + background.at(_just_above(scores))))
    return 1 - outscored / 2


def _replicas(exact: Roc, scores: np.ndarray, is_signal: np.ndarray, bootstrap: Bootstrap) -> Roc:
    """The curves of the sample and of each replica, from histograms of the scores."""
    edges = _around(exact.cuts[first_reaching(exact.signal, _REPLICA_EFFICIENCIES)])
    cells = np.empty(len(scores), np.uint16)
    for rows in blocks(len(scores)):
        cells[rows] = 2 * np.searchsorted(edges[1:-1], scores[rows], "right") + is_signal[rows]
    counts = bootstrap.histogram(cells, 2 * (len(edges) - 1)).reshape(-1, len(edges) - 1, 2)
    passing = np.cumulative_sum(counts[:, ::-1], axis=1, include_initial=True)
    background, signal = np.moveaxis(ratio(passing, passing[:, -1:]), -1, 0)
    return Roc(edges[::-1], signal, background, np.trapezoid(signal, background))
