"""ROC curves with weights of either sign, which scikit-learn's refuse."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hepnets.training.bootstrap import Bootstrap, Estimate, Estimates, ratio

EFFICIENCIES_PERCENT = (50, 30)

_REPLICA_CUTS = 200


@dataclass(frozen=True)
class Roc:
    """The fractions of signal and background weight that pass each cut, the tightest first.

    They are NaN for a class without positive weight. Leading axes, if any, are replicas.
    """

    cuts: np.ndarray  # (cuts,) a jet passes if its score is at least this; the first is infinite
    signal: np.ndarray  # (..., cuts)
    background: np.ndarray  # (..., cuts)

    @classmethod
    def of(cls, scores: np.ndarray, is_signal: np.ndarray, weights: np.ndarray) -> Self:
        distinct, rank = np.unique(scores, return_inverse=True)
        counts = np.bincount(2 * rank + is_signal, weights, 2 * len(distinct))
        return cls.of_histogram(distinct, counts.reshape(-1, 2))

    @classmethod
    def of_histogram(cls, lower_edges: np.ndarray, counts: np.ndarray) -> Self:
        """From `counts` (..., bins, 2) of background and signal, in ascending bins of the score."""
        passing = np.cumulative_sum(counts[..., ::-1, :], axis=-2, include_initial=True)
        passing = ratio(passing, passing[..., -1:, :])
        return cls(np.append(np.inf, lower_edges[::-1]), passing[..., 1], passing[..., 0])

    @property
    def auc(self) -> np.ndarray:
        """The chance that a signal jet outscores a background jet, with ties as a half."""
        return np.trapezoid(self.signal, self.background)

    def cut_for(self, efficiency: np.ndarray | float) -> np.ndarray:
        """The tightest cut that keeps at least this fraction of the signal."""
        # Negative weights make the efficiency fall here and there; the first crossing counts.
        return self.cuts[np.searchsorted(np.maximum.accumulate(self.signal), efficiency)]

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
    figures = {"auc": Estimate(float(exact.auc), replicas.auc[1:])}
    for percent in EFFICIENCIES_PERCENT:
        passing = float(exact.background_at(percent / 100))
        rejection = np.inf if passing <= 0 else 1 / passing
        # To first order, because a replica in which no background passes has no inverse.
        shifts = replicas.background_at(percent / 100)[1:] - passing
        with np.errstate(invalid="ignore"):
            figures[f"rejection_{percent}"] = Estimate(rejection, rejection - rejection**2 * shifts)
    return figures


def _replicas(exact: Roc, scores: np.ndarray, is_signal: np.ndarray, bootstrap: Bootstrap) -> Roc:
    cuts = exact.cut_for(np.arange(1, _REPLICA_CUTS + 1) / _REPLICA_CUTS)
    # Scores equal to a cut get a bin of their own, so that ties stay ties.
    edges = np.unique([exact.cuts[-1], *cuts, *np.nextafter(cuts, np.inf)])
    score_bin = np.searchsorted(edges, scores, side="right") - 1
    counts = bootstrap.histogram(2 * score_bin + is_signal, 2 * len(edges))
    return Roc.of_histogram(edges, counts.reshape(len(counts), -1, 2))
