"""What a muon model takes of a track."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

from hepnets.data.ragged import offsets_of
from hepnets.data.rows import Columns, Rows
from hepnets.errors import Unsuited, check_choice
from hepnets.muons.alignment.offsets import endcap_and_sector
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
DETECTORS = {"study": "ideal", "trigger": "run2"}  # which simulate each kind of words
_NEIGHBOURS = ((0, 2), (1, 2), (2, 3), (3, 4))
_ANGLE_FACTOR = 6  # every sector spans the same words, whatever the muons


@dataclass(frozen=True, kw_only=True)
class TrackInputs:
    """A network has the input `hits`, (tracks, 5 or 12, 7) as in `Tracks`, and perhaps `road`.

    On the trigger's words it takes all twelve slots, and its first layer picks the stand-ins.
    """

    slots: str = "csc"  # or "all"
    road: bool = False
    times: bool = True  # whether it looks at the hits' times, which must then be valid
    # Training then displaces a few hits. And if the tracks know their misalignment, the builder
    # gets the input `misalignment`, (tracks, 1): the share of it that is left in the hits.
    robust: bool = False
    # No definition sets these: they follow from the training tracks, and from `align`.
    words: str = "study"
    sector: bool = False  # adds the input `sector`, (tracks, 2): the endcap and the sector
    misalignment: bool = False

    task: ClassVar[str] = "muons"

    def __post_init__(self) -> None:
        check_choice("slots", self.slots, _SLOT_COUNTS)

    @staticmethod
    def task_settings() -> None: ...

    @property
    def needs(self) -> set[str]:
        taken = {TIMES: self.times, ROAD: self.road, ALL_SLOTS: self._slot_count == len(SLOTS)}
        return {name for name, is_taken in taken.items() if is_taken}

    @property
    def shapes(self) -> dict[str, tuple]:
        further = {"road": len(ROAD_NAMES), "sector": 2, "misalignment": 1}
        shapes = {name: (size,) for name, size in further.items() if getattr(self, name)}
        return {"hits": (self._slot_count, len(FIELDS)), **shapes}

    def for_builder(self, sample: Tracks) -> Self:
        """What a builder's model takes, if it is to learn from tracks like these."""
        is_known = sample.words == "trigger" and sample.misalignment is not None
        return replace(self, misalignment=self.robust and is_known)

    def placeholders(self, sample: Tracks) -> dict[str, Any]:
        """The Keras inputs on which a builder makes its model."""
        import keras  # slow to import, and reading needs none

        shapes = self.for_builder(sample).shapes
        return {name: keras.Input(shape, name=name) for name, shape in shapes.items()}

    def taken(self, rows: Tracks, model: str) -> Tracks:
        if rows.words != self.words:
            raise Unsuited(
                " or ".join(rows.origins.paths),
                f"has the {rows.words}'s φ and bend, but {model} was trained on the "
                f"{self.words}'s; train it on tracks of this kind, such as those of "
                f"`hepnets muons simulate --detector {DETECTORS[rows.words]}`",
            )
        self.batches(rows)  # which raises if they lack something
        return rows

    def batches(self, tracks: Tracks, /) -> Callable[[Rows], Columns]:
        arrays = {"hits": tracks.slot_hits(self._slot_count)}
        if self.road:
            arrays["road"] = tracks.road
        if self.sector:
            arrays["sector"] = endcap_and_sector(tracks)
        return lambda rows: {name: array[rows] for name, array in arrays.items()}

    def prepared(self, given: dict[str, Any]) -> dict[str, Any]:
        """The readers clear a masked hit, which a trigger may leave full of anything."""
        from keras import ops

        hits = ops.where(ops.cast(given["hits"][..., MASK:], bool), MISSING_HIT, given["hits"])
        return {name: given[name] for name in self.shapes} | {"hits": hits}

    @property
    def _slot_count(self) -> int:
        return len(SLOTS) if self.words == "trigger" else _SLOT_COUNTS[self.slots]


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
