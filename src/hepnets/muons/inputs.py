"""What each muon model takes of a track."""

from collections.abc import Collection, Iterator

from hepnets.core.files import Json
from hepnets.data.ragged import offsets_of
from hepnets.muons.readers.faults import ALL_SLOTS, ROAD, TIMES
from hepnets.muons.tracks import BEND, CSC_SLOTS, MASK, PHI, THETA, Tracks
from hepnets.training.protocols import Quantity

_WITHOUT_TIMES = ("compact", "bdt", "compact-fixed", "gnn-fixed")
_WITH_ROAD = ("fcnn", "fusion-decision")
_NEIGHBOURS = ((0, 2), (1, 2), (2, 3), (3, 4))
_ANGLE_FACTOR = 6  # every sector spans the same words, whatever the muons


def needs(model: str, settings: Json) -> set[str]:
    taken = {
        TIMES: model not in _WITHOUT_TIMES,
        ROAD: model in _WITH_ROAD,
        ALL_SLOTS: settings.get("slots") == "all",
    }
    return {name for name, is_taken in taken.items() if is_taken}


def quantities(tracks: Tracks, needs: Collection[str]) -> Iterator[Quantity]:
    """Of the CSC hits that are there."""
    hits = tracks.hits[:, : len(CSC_SLOTS)]
    is_there = hits[..., MASK] == 0
    real, offsets = hits[is_there], offsets_of(counts := is_there.sum(axis=1))
    yield Quantity("hit φ [1/60°]", real[:, PHI], offsets, _ANGLE_FACTOR, is_universal=True)
    yield Quantity("hit θ [0.285°]", real[:, THETA], offsets, _ANGLE_FACTOR)
    yield Quantity("hit bend", real[:, BEND], offsets)
    if ROAD in needs:
        yield Quantity("road φ [32/60°]", tracks.road[:, 2], unit_factor=_ANGLE_FACTOR)
    yield Quantity("CSC hits in a track", counts, unit_factor=None)
    for inner, outer in _NEIGHBOURS:  # in which a misalignment shows
        both = hits[is_there[:, inner] & is_there[:, outer], :, PHI]
        name = f"Δφ from {CSC_SLOTS[inner]} to {CSC_SLOTS[outer]} [1/60°]"
        yield Quantity(name, both[:, outer] - both[:, inner], unit_factor=None)
