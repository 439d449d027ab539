"""What each muon model takes of a track."""

from collections.abc import Collection

import numpy as np

from hepnets.files import Json
from hepnets.muons.layout import ALL_SLOTS, ROAD, TIMES
from hepnets.muons.tracks import BEND, CSC_SLOTS, MASK, PHI, THETA, Tracks
from hepnets.training.protocols import Quantity
from hepnets.utils.ragged import offsets_of

_WITHOUT_TIMES = ("compact", "bdt", "compact-fixed", "gnn-fixed")
_WITH_ROAD = ("fcnn", "fusion-decision")
_ANGLE_FACTOR = 6  # every sector spans the same words, whatever the muons


def needs(model: str, settings: Json) -> set[str]:
    taken = {
        TIMES: model not in _WITHOUT_TIMES,
        ROAD: model in _WITH_ROAD,
        ALL_SLOTS: settings.get("slots") == "all",
    }
    return {name for name, is_taken in taken.items() if is_taken}


def quantities(tracks: Tracks, needs: Collection[str]) -> dict[str, Quantity]:
    """Of the CSC hits that are there."""
    hits = tracks.hits[:, : len(CSC_SLOTS)]
    is_there = hits[..., MASK] == 0
    real, offsets = hits[is_there], offsets_of(counts := np.count_nonzero(is_there, axis=1))
    found = {
        "hit φ [1/60°]": Quantity(real[:, PHI], offsets, _ANGLE_FACTOR, is_universal=True),
        "hit θ [0.285°]": Quantity(real[:, THETA], offsets, _ANGLE_FACTOR),
        "hit bend": Quantity(real[:, BEND], offsets),
        "CSC hits in a track": Quantity(counts, unit_factor=None),
    }
    if ROAD in needs:
        found["road φ [32/60°]"] = Quantity(tracks.road[:, 2], unit_factor=_ANGLE_FACTOR)
    return found
