"""The 87 variables and 3 parameters of a track, through which every file format passes."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from hepnets.core.errors import InputError
from hepnets.core.files import PathLike
from hepnets.data.columns import joined_column
from hepnets.data.origins import Origins
from hepnets.data.rows import Columns, Fault
from hepnets.muons.tracks import (
    CSC_SLOTS,
    FIELDS,
    MASK,
    MISSING_HIT,
    PHI,
    SLOTS,
    THETA,
    TIME,
    Tracks,
)

MAX_TRACKS = 50_000_000  # in a file read whole, or a simulation: 18 GB with all slots
BLOCK_TRACKS = 16_384  # simulated or written at a time

FIELD_NAMES = ("Phi", "Theta", "BendingAngle", "TimeInfo", "RingNumber", "Front", "Mask")
HIT_NAMES = tuple(f"{name}_{slot}" for name in FIELD_NAMES for slot in range(len(SLOTS)))
ROAD_NAMES = ("PatternStraightness", "Zone", "MedianTheta")
VARIABLE_NAMES = HIT_NAMES + ROAD_NAMES
TRUTH_NAMES = ("q/pt", "PhiAngle", "EtaAngle")
TABLE_SLOTS = (0, 2, 3, 4)  # those of the study's table

# What a model may need beyond the CSC hits' positions and bends.
TIMES, ROAD, ALL_SLOTS = "time", "road", "all slots"

# What the hardware words can hold.
_FIELD_RANGES = ((0, 8191), (0, 127), (-512, 512), (-8, 8), (1, 4), (0, 1), (0, 1))
_ROAD_RANGES = ((0, 8), (0, 6), (0, 255))
_NOT_FINITE = "not a finite number"
MAX_Q_OVER_PT = 2.0  # a muon under 0.5 GeV reaches no chamber: the column holds something else


@dataclass(frozen=True)
class Block:
    """Consecutive rows of a file, in hardware units and not yet validated."""

    fields: np.ndarray  # (rows, 7, 5 or 12 slots) float32, in any order in memory
    road: np.ndarray  # (rows, 3) float32
    parameters: np.ndarray | None  # (rows, 3) float32
    kept: Columns
    text_of: Callable[[str, int], object] | None = None  # a cell as written, by column and row

    def __len__(self) -> int:
        return len(self.road)

    @property
    def has_hits_beyond_cscs(self) -> bool:
        return bool((self.fields[:, MASK, len(CSC_SLOTS) :] == 0).any())

    def hits(self, slots: int) -> np.ndarray:
        """(rows, slots, 7), as `Tracks` holds them."""
        hits = self.fields[..., :slots].transpose(0, 2, 1).copy()
        # As single items, a hit's seven fields are replaced several times sooner.
        whole = hits.view(f"V{MISSING_HIT.nbytes}")
        np.copyto(whole, MISSING_HIT.view(whole.dtype), where=hits[..., MASK:] == 1)
        return hits


class BadCells(NamedTuple):
    """Those of one column in one block."""

    column: str
    rows: np.ndarray
    problem: str  # of the first of them

    def fault(self) -> Fault:
        cause = f"{self.column} is missing or out of range"
        return Fault(cause, self.rows, f"{self.column} {self.problem}")


def field_columns(field: int) -> slice:
    """The variables that hold one field of every slot."""
    return slice(field * len(SLOTS), (field + 1) * len(SLOTS))


def check_size(source: PathLike, tracks: int, least: int = 1) -> None:
    if not least <= tracks <= MAX_TRACKS:
        raise InputError(f"{source}: {tracks:,} tracks; expected from 1 to {MAX_TRACKS:,}")


def bad_cells(
    block: Block, labelled: bool, needs: Collection[str] | None = None
) -> Iterator[BadCells]:
    """Of every column, or of those that a model with these `needs` takes.

    The other cells of a masked hit are never looked at.
    """
    found = _of_variables(block, (TIMES, ROAD, ALL_SLOTS) if needs is None else needs)
    if labelled and block.parameters is not None:
        found = chain(found, _of_truth(block.parameters[:, : None if needs is None else 1]))
    for column, rows, problem in found:
        if block.text_of and _NOT_FINITE in problem:
            problem += f"; the cell holds {str(block.text_of(column, rows[0]))[:30]!r}"
        yield BadCells(column, rows, problem)


def _of_variables(block: Block, needs: Collection[str]) -> Iterator[BadCells]:
    fields = block.fields[..., : None if ALL_SLOTS in needs else len(CSC_SLOTS)]
    masks = fields[:, MASK]
    good = _within(fields, np.array(_FIELD_RANGES)[:, None].repeat(fields.shape[2], axis=1))
    good[:, THETA] &= fields[:, THETA] == np.rint(fields[:, THETA])
    good[:, MASK] = masks == 0
    good[:, TIME] |= TIMES not in needs
    good |= (masks == 1)[:, None]
    for field, slot in [] if good.all() else np.argwhere(~good.all(axis=0)).tolist():
        rows = np.flatnonzero(~good[:, field, slot])
        problem = _hit_problem(field, slot, fields[rows[0], :, slot])
        yield BadCells(f"{FIELD_NAMES[field]}_{slot}", rows, problem)
    for name, limits, column in zip(ROAD_NAMES, _ROAD_RANGES, block.road.T, strict=True):
        if ROAD in needs and len(rows := np.flatnonzero(~_within(column, np.array(limits)))):
            yield BadCells(name, rows, _problem(column[rows[0]], limits))


def _within(values: np.ndarray, limits: np.ndarray) -> np.ndarray:
    lowest, highest = np.moveaxis(limits, -1, 0).astype(np.float32, order="C")
    return (values >= lowest) & (values <= highest)


def _of_truth(parameters: np.ndarray) -> Iterator[BadCells]:
    """Only q/pT must have a value."""
    bad = np.isinf(parameters)
    size = np.abs(parameters[:, 0])
    bad[:, 0] = ~((size >= np.finfo(np.float32).tiny) & (size <= MAX_Q_OVER_PT))
    for column in np.flatnonzero(bad.any(axis=0)).tolist() if bad.any() else []:
        rows = np.flatnonzero(bad[:, column])
        problem = f"is {_shown(parameters[rows[0], column])}"
        if column == 0:
            problem += f"; expected a non-zero value within ±{MAX_Q_OVER_PT:g} per GeV"
        yield BadCells(TRUTH_NAMES[column], rows, problem)


def _shown(value: float) -> str:
    if np.isnan(value):
        return "empty or NaN"
    return _NOT_FINITE if np.isinf(value) else f"{value:g}"


def _problem(value: float, limits: tuple[int, int]) -> str:
    expected = f"; expected {limits[0]} to {limits[1]}" if np.isfinite(value) else ""
    return f"is {_shown(value)}{expected}"


def _hit_problem(field: int, slot: int, hit: np.ndarray) -> str:
    value = hit[field]
    if field == MASK:
        return f"is {_shown(value)}; expected 0 (a hit) or 1 (none)"
    problem = _problem(value, _FIELD_RANGES[field])
    if not np.isfinite(value):
        return f"{problem}, though Mask_{slot} marks a hit" if hit[MASK] == 0 else problem
    if field == PHI:
        return f"{problem} hardware units (a table holds units / 60, with no offset)"
    if field == THETA:
        return f"{problem} whole hardware units (a table holds units × 0.285, with no offset)"
    return problem


def variables_of(tracks: Tracks) -> np.ndarray:
    """(rows, 87), with NaN and mask 1 for the hits and the slots that `tracks` lack."""
    fields = np.full((len(tracks), len(FIELDS), len(SLOTS)), np.nan, np.float32)
    fields[:, MASK] = 1
    hits = tracks.hits.transpose(0, 2, 1)
    np.copyto(fields[:, :, : len(tracks.slots)], hits, where=hits[:, MASK:] == 0)
    return np.hstack([fields.reshape(-1, len(HIT_NAMES)), tracks.road])


def gather(parts: Iterable[Tracks], source: PathLike) -> Tracks:
    """Join the consecutive parts of one source, without the slots beyond the CSCs if all are empty.

    Byte arrays grow in place, where a list and `np.concatenate` would need twice the memory.
    """
    hits, road, truth, numbers = bytearray(), bytearray(), bytearray(), bytearray()
    slots, rows = len(CSC_SLOTS), 0
    kept = []
    for part in parts:
        if not part.hits[:, slots:, MASK].all():
            widened = np.tile(MISSING_HIT, (rows, len(SLOTS), 1))
            widened[:, :slots] = _floats(hits, slots, len(FIELDS))
            hits, slots = bytearray(widened.tobytes()), len(SLOTS)
        hits += np.ascontiguousarray(part.hits[:, :slots]).data
        road += part.road.tobytes()
        truth += b"" if part.truth is None else part.truth.tobytes()
        numbers += part.origins.row.tobytes()
        kept.append(part.kept)
        check_size(source, rows := rows + len(part))
    return Tracks(
        _floats(hits, slots, len(FIELDS)),
        _floats(road, len(ROAD_NAMES)),
        _floats(truth, len(TRUTH_NAMES)) if truth else None,
        replace(Origins.of_file(source, rows), row=np.frombuffer(numbers, np.int64)),
        {name: joined_column(name, [columns[name] for columns in kept]) for name in kept[0]},
    )


def _floats(memory: bytearray, *row_shape: int) -> np.ndarray:
    return np.frombuffer(memory, np.float32).reshape(-1, *row_shape)
