"""The columns of every muon file: 87 variables (hits and road), and 3 parameters (the truth)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hepnets.data.rows import Columns
from hepnets.muons.tracks import CSC_SLOTS, FIELDS, MASK, MISSING_HIT, SLOTS, Tracks

FIELD_NAMES = ("Phi", "Theta", "BendingAngle", "TimeInfo", "RingNumber", "Front", "Mask")
HIT_NAMES = tuple(f"{name}_{slot}" for name in FIELD_NAMES for slot in range(len(SLOTS)))
ROAD_NAMES = ("PatternStraightness", "Zone", "MedianTheta")
VARIABLE_NAMES = HIT_NAMES + ROAD_NAMES
TRUTH_NAMES = ("q/pt", "PhiAngle", "EtaAngle")


@dataclass(frozen=True)
class UncheckedTracks:
    """Consecutive rows of a file, in hardware units and not yet validated."""

    fields: np.ndarray  # (rows, 7, 5 or 12 slots) float32, in any order in memory
    road: np.ndarray  # (rows, 3) float32
    parameters: np.ndarray | None  # (rows, 3) float32
    kept: Columns
    text_of: Callable[[str, int], str] | None = None  # a cell as written, by column and row

    def __len__(self) -> int:
        return len(self.road)

    @property
    def has_hits_beyond_cscs(self) -> bool:
        return bool((self.fields[:, MASK, len(CSC_SLOTS) :] == 0).any())

    def hits(self, slots: int) -> np.ndarray:
        """The hits as `Tracks` holds them: (rows, slots, 7), with zeros for a masked hit."""
        hits = self.fields[..., :slots].transpose(0, 2, 1).copy()
        # Viewed as one item, a hit's seven fields are replaced several times faster.
        whole = hits.view(f"V{MISSING_HIT.nbytes}")
        np.copyto(whole, MISSING_HIT.view(whole.dtype), where=hits[..., MASK:] == 1)
        return hits


def variables_of(tracks: Tracks) -> np.ndarray:
    """The variables to write, (rows, 87). A missing hit or slot has NaN and mask 1."""
    fields = np.full((len(tracks), len(FIELDS), len(SLOTS)), np.nan, np.float32)
    fields[:, MASK] = 1
    hits = tracks.hits.transpose(0, 2, 1)
    np.copyto(fields[:, :, : len(tracks.slots)], hits, where=hits[:, MASK:] == 0)
    return np.hstack([fields.reshape(-1, len(HIT_NAMES)), tracks.road])
