"""Endcap muon tracks in the trigger's units of φ and θ, whichever file they came from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from hepnets.core.files import PathLike
from hepnets.data.columns import joined_column
from hepnets.data.rows import Origins, Rows
from hepnets.errors import InputError, Unsuited, check_choice

CSC_SLOTS = ("ME1/1", "ME1/2", "ME2", "ME3", "ME4")
SLOTS = (*CSC_SLOTS, "RE1", "RE2", "RE3", "RE4", "GE1/1", "GE2/1", "ME0")
TABLE_SLOTS = (0, 2, 3, 4)  # ME1/1, ME2, ME3 and ME4, the slots in the study's table
STATION_SLOTS = ((0, 1, 5), (2, 6), (3, 7), (4, 8))  # each station's CSCs, then its RPCs
FIELDS = ("phi", "theta", "bend", "time", "ring", "front", "mask")
PHI, THETA, BEND, TIME, RING, FRONT, MASK = range(len(FIELDS))
MISSING_HIT = np.eye(len(FIELDS), dtype=np.float32)[MASK]

PHI_UNITS_PER_DEGREE = 60
PHI_ORIGIN_DEGREES = -22.0
THETA_DEGREES_PER_UNIT = 0.285
THETA_ORIGIN_DEGREES = 8.5

WORDS = ("study", "trigger")
OPTIONAL = (
    "endcap",
    "sector",
    "groups",
    "trigger_pt_gev",
    "trigger_charge",
    "dxy_cm",
    "misalignment",
)

MAX_TRACKS = 50_000_000  # in a file read whole, or a simulation: 18 GB with all slots
BLOCK_TRACKS = 16_384  # simulated or written at a time


@dataclass(frozen=True)
class Tracks:
    """Validated tracks. A slice shares their memory; an array of rows copies it.

    `hits[track, slot, field]` follows `SLOTS` and `FIELDS`. A missing hit has mask 1 and zeros
    in its other fields. `words` says which kind of φ and bend the hits have:

    - "study": the ME1 bend is a fitted slope, by which the ME1 φ is corrected. Data without any
      RPC, GEM or ME0 hit hold the five CSC slots only.
    - "trigger": φ is uncorrected, and the bend is that of the hit's pattern, from −4 to 4. There
      are always twelve slots. A station has a CSC hit or an RPC hit, never both; ME1/3 shares the
      slot of ME1/2. The road is zero.
    """

    hits: np.ndarray  # (tracks, 5 or 12, 7) float32
    road: np.ndarray  # (tracks, 3) float32: straightness, zone, φ / 32
    truth: np.ndarray | None  # (tracks, 3) float32: q/pT in 1/GeV, φ, η; NaN where unknown
    origins: Origins
    kept: dict[str, np.ndarray] = field(default_factory=dict)
    words: str = "study"
    # These have a row for each track, if the file has them.
    endcap: np.ndarray | None = None  # int8, +1 or −1
    sector: np.ndarray | None = None  # int8, 1 to 6: the one that processed the track
    groups: np.ndarray | None = None  # int64, the event number
    trigger_pt_gev: np.ndarray | None = None  # float32, of the deployed trigger
    trigger_charge: np.ndarray | None = None  # int8, likewise
    dxy_cm: np.ndarray | None = None  # float32, the true −x sin φ + y cos φ of the vertex
    misalignment: np.ndarray | None = None  # (tracks, 4) float32: simulated shifts of each φ word

    def __post_init__(self) -> None:
        check_choice("kind of words", self.words, WORDS)
        if self.words == "trigger" and self.slots != SLOTS:
            raise InputError(f"hits in the trigger's words need all {len(SLOTS)} slots")

    def __len__(self) -> int:
        return len(self.hits)

    def __getitem__(self, rows: Rows | int) -> Self:
        rows = rows if isinstance(rows, slice) else np.atleast_1d(rows)
        return type(self)(
            self.hits[rows],
            self.road[rows],
            None if self.truth is None else self.truth[rows],
            self.origins[rows],
            {name: column[rows] for name, column in self.kept.items()},
            self.words,
            **{name: column[rows] for name, column in self.optional.items()},
        )

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Join in order, with the slots, the truth and the optional columns that all have."""
        if len(parts) == 1:
            return parts[0]
        for part in parts:
            if part.words != parts[0].words:
                raise InputError(
                    f"{part.origins.paths[0]}: has the {part.words}'s φ and bend, which cannot be "
                    f"mixed with the {parts[0].words}'s in {parts[0].origins.paths[0]}"
                )
        slots = min(len(part.slots) for part in parts)
        truths = [part.truth for part in parts if part.truth is not None]
        return cls(
            np.concatenate([part.hits[:, :slots] for part in parts]),
            np.concatenate([part.road for part in parts]),
            np.concatenate(truths) if len(truths) == len(parts) else None,
            Origins.concatenate([part.origins for part in parts]),
            {name: joined_column(name, [p.kept[name] for p in parts]) for name in parts[0].kept},
            parts[0].words,
            **{
                name: np.concatenate([getattr(part, name) for part in parts])
                for name in OPTIONAL
                if all(getattr(part, name) is not None for part in parts)
            },
        )

    @property
    def optional(self) -> dict[str, np.ndarray]:
        """Those of the fields in `OPTIONAL` that these tracks have."""
        return {name: column for name in OPTIONAL if (column := getattr(self, name)) is not None}

    @property
    def slots(self) -> tuple[str, ...]:
        """The names of the slots in `hits`: `CSC_SLOTS` or `SLOTS`."""
        return SLOTS[: self.hits.shape[1]]

    def slot_hits(self, slots: int) -> np.ndarray:
        """A view of the hits in the first `slots` slots, which the files must have had."""
        if slots > self.hits.shape[1]:
            raise Unsuited(
                " or ".join(self.origins.paths),
                "has no RPC, GEM or ME0 hits, which a model on all slots needs; "
                "use a model on the CSC slots",
            )
        return self.hits[:, :slots]

    @property
    def combination(self) -> np.ndarray:
        """(tracks,) from 0 to 31: bit i is set where `CSC_SLOTS[i]` has a hit."""
        return combinations_of(self.hits)

    @property
    def mode(self) -> np.ndarray:
        """(tracks,) from 0 to 15: 8, 4, 2 and 1 for a CSC or RPC hit in stations 1 to 4."""
        return modes_of(self.hits)

    @property
    def q_over_pt(self) -> np.ndarray:
        """The true charge over pT, in 1/GeV."""
        return self._known_truth()[:, 0]

    @property
    def pt_gev(self) -> np.ndarray:
        """The true pT."""
        return 1 / np.abs(self.q_over_pt)

    @property
    def eta(self) -> np.ndarray:
        """The true η; NaN for a table that has q/pT alone."""
        return self._known_truth()[:, 2]

    def _known_truth(self) -> np.ndarray:
        if self.truth is None:
            raise InputError(f"{' or '.join(self.origins.paths)}: no true q/pT")
        return self.truth


def combinations_of(hits: np.ndarray) -> np.ndarray:
    present = hits[:, : len(CSC_SLOTS), MASK] == 0
    return present.view(np.uint8) @ (1 << np.arange(len(CSC_SLOTS), dtype=np.uint8))


def modes_of(hits: np.ndarray) -> np.ndarray:
    modes = np.zeros(len(hits), np.uint8)
    for slots in STATION_SLOTS:
        held = [slot for slot in slots if slot < hits.shape[1]]
        modes = modes << 1 | (hits[:, held, MASK] == 0).any(axis=1)
    return modes


def combination_name(combination: int) -> str:
    """The CSC stations of a combination as text, such as 'ME1/1 ME2 ME4'."""
    return " ".join(name for i, name in enumerate(CSC_SLOTS) if combination >> i & 1) or "no CSC"


def check_size(path: PathLike, tracks: int, least: int = 1) -> None:
    if not least <= tracks <= MAX_TRACKS:
        raise InputError(f"{path}: {tracks:,} tracks; expected from 1 to {MAX_TRACKS:,}")


def gather(blocks: Iterable[Tracks], path: PathLike) -> Tracks:
    """Join the blocks of one file or simulation. The study's lose their empty non-CSC slots.

    Byte arrays grow in place, where a list and `np.concatenate` would need twice the memory.
    """
    hits, road, truth, numbers = bytearray(), bytearray(), bytearray(), bytearray()
    slots, rows = len(CSC_SLOTS), 0
    kept: dict[str, list[np.ndarray]] = {}
    optional: dict[str, list[np.ndarray]] = {}
    words = WORDS[0]
    for block in blocks:
        words = block.words
        for name, column in block.optional.items():
            optional.setdefault(name, []).append(column)
        if slots < len(SLOTS) and (words == "trigger" or not block.hits[:, slots:, MASK].all()):
            widened = np.tile(MISSING_HIT, (rows, len(SLOTS), 1))
            widened[:, :slots] = _floats(hits, slots, len(FIELDS))
            hits, slots = bytearray(widened.tobytes()), len(SLOTS)
        hits += np.ascontiguousarray(block.hits[:, :slots]).data
        road += block.road.tobytes()
        truth += b"" if block.truth is None else block.truth.tobytes()
        numbers += block.origins.row.tobytes()
        for name, column in block.kept.items():
            kept.setdefault(name, []).append(column)
        check_size(path, rows := rows + len(block))
    return Tracks(
        _floats(hits, slots, len(FIELDS)),
        _floats(road, 3),
        _floats(truth, 3) if truth else None,
        replace(Origins.of_file(path, rows), row=np.frombuffer(numbers, np.int64)),
        {name: joined_column(name, parts) for name, parts in kept.items()},
        words,
        **{name: np.concatenate(parts) for name, parts in optional.items()},
    )


def _floats(memory: bytearray, *row_shape: int) -> np.ndarray:
    return np.frombuffer(memory, np.float32).reshape(-1, *row_shape)
