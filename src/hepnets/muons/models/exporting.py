"""What an exported muon model says of its inputs, and the tracks on which it is checked."""

from typing import Any

import numpy as np

from hepnets.core.errors import InputError
from hepnets.data.rows import Columns
from hepnets.muons import tracks
from hepnets.muons.inputs import TrackInputs
from hepnets.muons.simulator.gun import simulate
from hepnets.muons.tracks import CSC_SLOTS, FIELDS, MASK, MISSING_HIT, SLOTS, Tracks
from hepnets.training.interface import BATCH, TEST_ROWS, Input

_UNITS = {
    "phi": f"1/{tracks.PHI_UNITS_PER_DEGREE} degree, "
    f"from {tracks.PHI_ORIGIN_DEGREES:g} degrees in the sector",
    "theta": f"{tracks.THETA_DEGREES_PER_UNIT} degree, from {tracks.THETA_ORIGIN_DEGREES} degrees",
    "bend": "hardware units",
    "time": "bunch crossings",
    "ring": "1 to 4",
    "front": "1 front, 0 rear",
    "mask": "0 hit, 1 none",
}
# A raw file holds the words themselves.
_FROM_THE_TABLE = {
    "phi": [f"round({tracks.PHI_UNITS_PER_DEGREE} * Phi)"],
    "theta": [f"round(Theta / {tracks.THETA_DEGREES_PER_UNIT})"],
}
_ROAD = {"straightness": "0 to 8, 4 the straightest", "zone": "0 to 6", "phi": "32 units of phi"}


def deployed(inputs: TrackInputs, examples: Any) -> tuple[Tracks, dict[str, Input], Columns]:
    """Test tracks, the exported model's inputs, and the tracks' arrays as a trigger gives them."""
    sample = _test_tracks() if examples is None else examples
    if not isinstance(sample, Tracks) or not len(sample):
        raise InputError("the examples for a muon model must be Tracks, and at least one")
    slots, _ = shape = inputs.shapes["hits"]
    described = {
        "hits": Input(
            (BATCH, *shape),
            f"the slots {', '.join(SLOTS[:slots])}; where mask is 1 the other fields are ignored",
            [(name, _UNITS[name]) for name in FIELDS],
            {"formulas": _FROM_THE_TABLE},
        )
    }
    if inputs.road:
        described["road"] = Input((BATCH, len(_ROAD)), "the track's road", [*_ROAD.items()])
    arrays = inputs.batches(sample)(slice(None))
    return sample, described, arrays | {"hits": _with_litter(arrays["hits"])}


def _test_tracks() -> Tracks:
    """Simulated tracks. The first are put together from their hits, in every combination."""
    sample = simulate(TEST_ROWS, seed=0)
    for slot in range(len(CSC_SLOTS)):
        hits = sample.hits[:, slot]
        has_hit = np.arange(2 ** len(CSC_SLOTS))[:, None] >> slot & 1
        hits[: len(has_hit)] = np.where(has_hit, hits[hits[:, MASK].argmin()], MISSING_HIT)
    return sample


def _with_litter(hits: np.ndarray) -> np.ndarray:
    """Every other track has NaN in its masked hits, as in the raw format."""
    hits = hits.copy()
    hits[1::2, :, :MASK][hits[1::2, :, MASK] == 1] = np.nan
    return hits
