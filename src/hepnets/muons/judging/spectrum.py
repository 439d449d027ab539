"""Trigger rates, with the sample reweighted to the falling pT spectrum of real muons.

True pT is cut into narrow cells. The tracks of a cell share the part of the real spectrum that
lies in it, and in those empty cells to which it is the nearest.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hepnets.muons.judging.study import at_least
from hepnets.reporting.bootstrap import Bootstrap, ratio

SOFTEST_GEV = 2
POWER = -3.5
_CELLS_IN_AN_OCTAVE = 32
_CELLS = 9 * _CELLS_IN_AN_OCTAVE  # the last is open; a spare one holds tracks that are too soft
_FARTHEST_CELLS = 3  # that a track stands in for, on either side: 7% in pT
_PLATEAU = 2  # times a threshold, beyond which the efficiency is level and gaps do not matter
_TRACKS_FOR_AN_EFFICIENCY = 20
# Nine in ten real muons are softer than this. A sample that a trigger chose has hardly any such.
_SOFT_GEV, _LEAST_SOFT_TRACKS = 5, 100


@dataclass(frozen=True)
class Spectrum:
    """A sample's tracks in cells of true pT, weighted to a spectrum that falls as pT^`POWER`."""

    weighted: Bootstrap  # the weights of all tracks add up to 1
    cell: np.ndarray  # (tracks,)
    tracks: np.ndarray  # (cells,)
    weight: np.ndarray  # (cells,) of one track
    gap_gev: tuple[float, float]  # the lowest range of pT for which no track can stand in
    soft_tracks: int

    @classmethod
    def of(cls, true_gev: np.ndarray, bootstrap: Bootstrap) -> Self:
        place = np.log2(true_gev / SOFTEST_GEV) * _CELLS_IN_AN_OCTAVE
        cell = np.where(place >= 0, place.clip(max=_CELLS - 1), _CELLS).astype(np.uint16)
        tracks, weight = np.bincount(cell, minlength=_CELLS + 1), np.zeros(_CELLS + 1)
        filled = np.flatnonzero(tracks[:_CELLS])
        edges = np.array([0, *(filled[:-1] + 1 + filled[1:]) / 2, np.inf])
        shares = -np.diff(2 ** ((POWER + 1) * edges / _CELLS_IN_AN_OCTAVE))
        weight[filled] = shares / tracks[filled]

        ends = np.array([-1 - _FARTHEST_CELLS, *filled, np.inf])
        last = ends[np.argmax(np.diff(ends) - 1 > 2 * _FARTHEST_CELLS)]
        low = true_gev.max(initial=SOFTEST_GEV, where=cell <= last)
        high = true_gev.min(initial=np.inf, where=true_gev > low)
        weighted = replace(bootstrap, weights=weight[cell])
        soft = np.count_nonzero((true_gev >= SOFTEST_GEV) & (true_gev < _SOFT_GEV))
        return cls(weighted, cell, tracks, weight, (float(low), float(high)), int(soft))

    def covers(self, threshold_gev: np.ndarray | float) -> np.ndarray:
        """Whether there are enough soft tracks, and no gap in pT up to twice the threshold."""
        has_no_gap = np.less_equal(_PLATEAU * threshold_gev, self.gap_gev[0])
        return has_no_gap & (self.soft_tracks >= _LEAST_SOFT_TRACKS)

    def why_no_rate(self, threshold_gev: float) -> str | None:
        """Why this threshold has no rate, if it has none."""
        if self.covers(threshold_gev):
            return None
        low, high = self.gap_gev
        if 0 < self.soft_tracks < _LEAST_SOFT_TRACKS:
            return (
                f"only {self.soft_tracks} tracks from {SOFTEST_GEV} to {_SOFT_GEV} GeV, "
                f"of {_LEAST_SOFT_TRACKS} needed"
            )
        where = f"above {low:.3g}" if high == np.inf else f"between {low:.3g} and {high:.3g}"
        return f"no tracks with true pT {where} GeV"

    def rates(
        self, predicted_gev: np.ndarray, cuts: np.ndarray, thresholds_gev: np.ndarray | float
    ) -> np.ndarray:
        """(1 + replicas, cuts): the fraction of real muons that reach each threshold's cut."""
        cuts = np.where(self.covers(thresholds_gev), cuts, np.nan)
        ascending, place = np.unique(cuts, return_inverse=True)  # NaN comes last
        bins, cells = len(ascending) + 1, len(self.tracks)
        some = np.flatnonzero(predicted_gev >= ascending[0])
        passed = np.searchsorted(ascending, predicted_gev[some], side="right")
        rates = at_least(self.weighted[some].histogram(passed, bins))[:, place + 1]
        counts = np.bincount(self.cell[some].astype(int) * bins + passed, minlength=cells * bins)
        passing = at_least(counts.reshape(cells, bins))[:, place + 1]
        rates[1:] += self._soft_track_noise(passing, len(rates) - 1) - self._spectrum_shift(passing)
        return np.where(np.isnan(cuts), np.nan, rates)

    def _spectrum_shift(self, passing: np.ndarray) -> np.ndarray:
        """The change in each replica's rate that reweighting its own pT spectrum would remove."""
        drawn = self.weighted.histogram(self.cell, len(self.tracks))
        run = (np.cumsum(self.tracks) - self.tracks) // _TRACKS_FOR_AN_EFFICIENCY
        alike = (run[:, None] == run) * self.weight
        efficiency = np.nan_to_num(ratio(alike @ passing, alike @ self.tracks[:, None]))
        return (drawn[1:] - drawn[0]) @ efficiency

    def _soft_track_noise(self, passing: np.ndarray, replicas: int) -> np.ndarray:
        """Rate added to each replica for a Poisson(1) number of tracks softer than any that passed.

        Resampling cannot make such a track pass, yet where they are few and have large weights they
        are most of the error. Models share these draws only if they pass the same tracks.
        """
        softer = (passing.cumsum(axis=0) == 0).T * self.tracks * (self.weight > 0)
        typical = softer @ self.weight / softer.sum(axis=1).clip(min=1)
        return np.outer(np.random.default_rng(passing[:, 0]).poisson(1, replicas), typical)
