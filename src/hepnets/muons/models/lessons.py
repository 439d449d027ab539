"""What training shows a network beyond its files: outlying hits, and detectors better aligned.

Each track's random numbers come from its own content, so neither the batches nor the number of
processes change them.
"""

import numpy as np

from hepnets.data.splits import scramble
from hepnets.muons.stand_ins import STATION_OF_SLOT
from hepnets.muons.tracks import BEND, CSC_SLOTS, MASK, PHI, THETA, Tracks

_OUTLIER_SHARE = 0.01  # of the hits
_OUTLIER_UNITS = (8.0, 300.0)  # spread evenly in the logarithm
_OUTLIER_THETA_UNITS = 6  # at most, and mostly far less
_UNALIGNED_SHARE = 0.5  # of the tracks, which keep all their misalignment


def add_outliers(hits: np.ndarray, tracks: Tracks) -> None:
    """Displace a few of the hits in the CSC slots, and at most one of each track."""
    slots = (_uniform(tracks, 1, stream=0)[0] / _OUTLIER_SHARE).astype(int)
    rows = np.flatnonzero(slots < len(CSC_SLOTS))
    rows = rows[hits[rows, slots[rows], MASK] == 0]
    size, side, rise, tilt = _uniform(tracks[rows], 4, stream=1)
    near, far = _OUTLIER_UNITS
    hits[rows, slots[rows], PHI] += np.rint(np.sign(side - 0.5) * near * (far / near) ** size)
    hits[rows, slots[rows], THETA] += np.rint(_OUTLIER_THETA_UNITS * (2 * rise - 1) ** 3)
    hits[rows, slots[rows], BEND] += np.rint(2 * tilt - 1) * (hits[rows, slots[rows], BEND] == 0)


def align_partly(hits: np.ndarray, tracks: Tracks) -> np.ndarray:
    """Take some of their true misalignment from the hits. Gives the share left, (tracks, 1)."""
    if tracks.misalignment is None:
        return np.ones((len(tracks), 1), np.float32)
    left = (_uniform(tracks, 1, stream=2).T / (1 - _UNALIGNED_SHARE)).clip(max=1)
    stations = hits[:, : len(CSC_SLOTS)]
    shifts = tracks.misalignment[:, STATION_OF_SLOT] * (1 - stations[..., MASK])
    stations[..., PHI] -= (1 - left) * shifts
    return left.astype(np.float32)


def _uniform(tracks: Tracks, count: int, stream: int) -> np.ndarray:
    """(count, tracks) numbers from 0 to 1."""
    content = [tracks.q_over_pt, tracks.hits[:, : len(CSC_SLOTS), PHI].sum(axis=1)]
    keys = scramble(np.stack(content, axis=1, dtype=np.float32).view(np.uint64)[:, 0])
    return scramble(scramble(keys + stream) + np.arange(count, dtype=np.uint64)[:, None]) / 2.0**64
