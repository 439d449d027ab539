"""The columns of every muon file: 87 variables (hits and road), and 3 parameters (the truth)."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from hepnets.data.rows import Columns
from hepnets.muons.tracks import CSC_SLOTS, FIELDS, MASK, MISSING_HIT, SLOTS, Tracks

FIELD_NAMES = ("Phi", "Theta", "BendingAngle", "TimeInfo", "RingNumber", "Front", "Mask")
HIT_NAMES = tuple(f"{name}_{slot}" for name in FIELD_NAMES for slot in range(len(SLOTS)))
ROAD_NAMES = ("PatternStraightness", "Zone", "MedianTheta")
VARIABLE_NAMES = HIT_NAMES + ROAD_NAMES
TRUTH_NAMES = ("q/pt", "PhiAngle", "EtaAngle")
# A file that has the first of these columns may have the others. It is 1 for the trigger's words.
WORDS_NAME = "trigger_words"
OPTIONAL_COLUMNS = {  # for each optional field of `Tracks`, its columns in a file and its type
    "endcap": (["endcap"], np.int8),
    "sector": (["sector"], np.int8),
    "groups": (["event"], np.int64),
    "trigger_pt_gev": (["trigger_pt"], np.float32),
    "trigger_charge": (["trigger_charge"], np.int8),
    "dxy_cm": (["dxy"], np.float32),
    "misalignment": ([f"misalignment_{station}" for station in (1, 2, 3, 4)], np.float32),
}
EXTRA_NAMES = (WORDS_NAME, *(name for names, _ in OPTIONAL_COLUMNS.values() for name in names))


@dataclass(frozen=True)
class UncheckedTracks:
    """Consecutive rows of a file, in hardware units and not yet validated."""

    fields: np.ndarray  # (rows, 7, 5 or 12 slots) float32, in any order in memory
    road: np.ndarray  # (rows, 3) float32
    parameters: np.ndarray | None  # (rows, 3) float32
    kept: Columns
    text_of: Callable[[str, int], str] | None = None  # a cell as written, by column and row
    extras: Columns = field(default_factory=dict)  # numbers of any type, under `EXTRA_NAMES`

    def __len__(self) -> int:
        return len(self.road)

    @property
    def has_hits_beyond_cscs(self) -> bool:
        return bool((self.fields[:, MASK, len(CSC_SLOTS) :] == 0).any())

    @property
    def words(self) -> str:
        """Those of the first row."""
        return "trigger" if self.extras and self.extras[WORDS_NAME][0] == 1 else "study"

    def optional(self) -> Columns:
        """The optional fields, as `Tracks` holds them."""
        fields = {}
        for ours, (names, dtype) in OPTIONAL_COLUMNS.items():
            if self.extras.keys() >= set(names):
                with np.errstate(invalid="ignore", over="ignore"):  # such cells are named as bad
                    columns = np.column_stack([self.extras[name] for name in names]).astype(dtype)
                fields[ours] = columns if len(names) > 1 else columns.ravel()
        return fields

    def hits(self, slots: int) -> np.ndarray:
        """The hits as `Tracks` holds them: (rows, slots, 7), with zeros for a masked hit."""
        hits = self.fields[..., :slots].transpose(0, 2, 1).copy()
        # Viewed as one item, a hit's seven fields are replaced several times faster.
        whole = hits.view(f"V{MISSING_HIT.nbytes}")
        np.copyto(whole, MISSING_HIT.view(whole.dtype), where=hits[..., MASK:] == 1)
        return hits


def extras_of(tracks: Tracks) -> Columns:
    """The columns to write beyond the study's, if these tracks need any."""
    if not tracks.optional and tracks.words == "study":
        return {}
    extras = {WORDS_NAME: np.full(len(tracks), tracks.words == "trigger", np.int8)}
    for ours, values in tracks.optional.items():
        names, dtype = OPTIONAL_COLUMNS[ours]
        extras |= zip(names, values.reshape(-1, len(names)).astype(dtype).T, strict=True)
    return extras


def variables_of(tracks: Tracks) -> np.ndarray:
    """The variables to write, (rows, 87). A missing hit or slot has NaN and mask 1."""
    fields = np.full((len(tracks), len(FIELDS), len(SLOTS)), np.nan, np.float32)
    fields[:, MASK] = 1
    hits = tracks.hits.transpose(0, 2, 1)
    np.copyto(fields[:, :, : len(tracks.slots)], hits, where=hits[:, MASK:] == 0)
    return np.hstack([fields.reshape(-1, len(HIT_NAMES)), tracks.road])
