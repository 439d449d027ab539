"""What a muon model takes of a track."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

from hepnets.data.ragged import offsets_of
from hepnets.data.rows import Columns, Rows
from hepnets.errors import check_choice
from hepnets.muons.readers.faults import ALL_SLOTS, ROAD, TIMES
from hepnets.muons.readers.variables import ROAD_NAMES
from hepnets.muons.tracks import (
    BEND,
    CSC_SLOTS,
    FIELDS,
    MASK,
    MISSING_HIT,
    PHI,
    PHI_ORIGIN_DEGREES,
    PHI_UNITS_PER_DEGREE,
    SLOTS,
    THETA,
    THETA_DEGREES_PER_UNIT,
    THETA_ORIGIN_DEGREES,
    Tracks,
)
from hepnets.training.protocols import Quantity

HIT_UNITS = {
    "phi": f"1/{PHI_UNITS_PER_DEGREE} degree, from {PHI_ORIGIN_DEGREES:g} degrees in the sector",
    "theta": f"{THETA_DEGREES_PER_UNIT} degree, from {THETA_ORIGIN_DEGREES} degrees",
    "bend": "hardware units",
    "time": "bunch crossings",
    "ring": "1 to 4",
    "front": "1 front, 0 rear",
    "mask": "0 hit, 1 none",
}
_SLOT_COUNTS = {"csc": len(CSC_SLOTS), "all": len(SLOTS)}
_NEIGHBOURS = ((0, 2), (1, 2), (2, 3), (3, 4))
_ANGLE_FACTOR = 6  # every sector spans the same words, whatever the muons


@dataclass(frozen=True, kw_only=True)
class TrackInputs:
    """A network has the input `hits`, (tracks, 5 or 12, 7) as in `Tracks`, and perhaps `road`."""

    slots: str = "csc"  # or "all"
    road: bool = False
    times: bool = True  # whether it looks at the hits' times, which must then be valid

    task: ClassVar[str] = "muons"

    def __post_init__(self) -> None:
        check_choice("slots", self.slots, _SLOT_COUNTS)

    @staticmethod
    def task_settings() -> None: ...

    @property
    def needs(self) -> set[str]:
        taken = {TIMES: self.times, ROAD: self.road, ALL_SLOTS: self.slots == "all"}
        return {name for name, is_taken in taken.items() if is_taken}

    @property
    def shapes(self) -> dict[str, tuple]:
        road = {"road": (len(ROAD_NAMES),)} if self.road else {}
        return {"hits": (_SLOT_COUNTS[self.slots], len(FIELDS)), **road}

    def placeholders(self, sample: Tracks) -> dict[str, Any]:
        """The Keras inputs on which a builder makes its model."""
        import keras  # slow to import, and reading needs none

        return {name: keras.Input(shape, name=name) for name, shape in self.shapes.items()}

    def taken(self, rows: Tracks, model: str) -> Tracks:
        rows.slot_hits(_SLOT_COUNTS[self.slots])
        return rows

    def batches(self, tracks: Tracks, /) -> Callable[[Rows], Columns]:
        hits = tracks.slot_hits(_SLOT_COUNTS[self.slots])
        if self.road:
            return lambda rows: {"hits": hits[rows], "road": tracks.road[rows]}
        return lambda rows: {"hits": hits[rows]}

    def prepared(self, given: dict[str, Any]) -> dict[str, Any]:
        """The readers clear a masked hit, which a trigger may leave full of anything."""
        from keras import ops

        hits = ops.where(ops.cast(given["hits"][..., MASK:], bool), MISSING_HIT, given["hits"])
        return {name: given[name] for name in self.shapes} | {"hits": hits}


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
