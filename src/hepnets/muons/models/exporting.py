"""What an exported muon model says of its inputs, and the tracks on which it is checked."""

import numpy as np

from hepnets.muons import tracks
from hepnets.muons.inputs import DETECTORS, HIT_UNITS, TrackInputs
from hepnets.muons.simulator.gun import simulate
from hepnets.muons.tracks import CSC_SLOTS, FIELDS, MASK, MISSING_HIT, SLOTS, Tracks
from hepnets.training.interface import BATCH, TEST_ROWS, Input

# A raw file holds the words themselves.
_FROM_THE_TABLE = {
    "phi": [f"round({tracks.PHI_UNITS_PER_DEGREE} * Phi)"],
    "theta": [f"round(Theta / {tracks.THETA_DEGREES_PER_UNIT})"],
}
_ROAD = {"straightness": "0 to 8, 4 the straightest", "zone": "0 to 6", "phi": "32 units of phi"}
_BENDS = {
    "study": "the study's: a fitted slope in ME1, by which phi is corrected there; else -1 to 1",
    "trigger": "the step of the Run-2 pattern, -4 to 4, signed as dphi/d|z|; 0 for an RPC",
}
_SECTOR = {"endcap": "-1 or 1", "sector": "1 to 6, the one that processed the track"}


def described(inputs: TrackInputs) -> dict[str, Input]:
    slots, _ = shape = inputs.shapes["hits"]
    units, is_study = HIT_UNITS | {"bend": _BENDS[inputs.words]}, inputs.words == "study"
    words = "the study's words" if is_study else "the trigger's own words, unchanged,"
    found = {
        "hits": Input(
            (BATCH, *shape),
            f"{words} in the slots {', '.join(SLOTS[:slots])}; "
            "where mask is 1 the other fields are ignored",
            [(name, units[name]) for name in FIELDS],
            {"words": inputs.words, "formulas": _FROM_THE_TABLE if is_study else {}},
        )
    }
    if inputs.sector:
        found["sector"] = Input((BATCH, len(_SECTOR)), "for the alignment", [*_SECTOR.items()])
    if inputs.road:
        found["road"] = Input((BATCH, len(_ROAD)), "the track's road", [*_ROAD.items()])
    return found


def test_tracks(words: str) -> Tracks:
    """Simulated tracks. The first are put together from their hits, in every combination."""
    sample = simulate(TEST_ROWS, seed=0, detector=DETECTORS[words])
    for slot in range(len(CSC_SLOTS)):
        hits = sample.hits[:, slot]
        has_hit = np.arange(2 ** len(CSC_SLOTS))[:, None] >> slot & 1
        hits[: len(has_hit)] = np.where(has_hit, hits[hits[:, MASK].argmin()], MISSING_HIT)
    return sample


def with_litter(hits: np.ndarray) -> np.ndarray:
    """Every other track has NaN in its masked hits, as in the raw format."""
    hits = hits.copy()
    hits[1::2, :, :MASK][hits[1::2, :, MASK] == 1] = np.nan
    return hits
