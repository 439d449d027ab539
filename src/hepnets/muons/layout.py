"""The 87 variables and 3 parameters of a track, through which every file format passes."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from hepnets.errors import InputError
from hepnets.files import PathLike
from hepnets.muons.tracks import FIELDS, MASK, SLOTS, Tracks

MAX_TRACKS = 50_000_000  # in one file or one simulation: 18 GB of memory with all slots
BLOCK_TRACKS = 16_384  # converted at a time, so that no second copy of a file is held

FIELD_NAMES = ("Phi", "Theta", "BendingAngle", "TimeInfo", "RingNumber", "Front", "Mask")
HIT_NAMES = tuple(f"{name}_{slot}" for name in FIELD_NAMES for slot in range(len(SLOTS)))
ROAD_NAMES = ("PatternStraightness", "Zone", "MedianTheta")
VARIABLE_NAMES = HIT_NAMES + ROAD_NAMES
TRUTH_NAMES = ("q/pt", "PhiAngle", "EtaAngle")

# What the hardware words can hold. Only the bend, which is scaled in ME1/1a, has fractions.
_FIELD_RANGES = ((0, 8191), (0, 127), (-512, 512), (-8, 8), (1, 4), (0, 1), (0, 1))
_ROAD_RANGES = ((0, 8), (0, 6), (0, 255))
_LOWEST, _HIGHEST = np.array(
    [*np.repeat(_FIELD_RANGES, len(SLOTS), axis=0), *_ROAD_RANGES], np.float32
).T
_MASKS = slice(MASK * len(SLOTS), len(HIT_NAMES))
MAX_Q_OVER_PT = 2.0  # a muon under 0.5 GeV reaches no chamber: the column holds something else


@dataclass(frozen=True)
class Block:
    """Consecutive rows of a file, in hardware units and not yet validated."""

    variables: np.ndarray  # (rows, 87) float32
    parameters: np.ndarray | None  # (rows, 3) float32
    kept: dict[str, np.ndarray] = field(default_factory=dict)


class Fault(NamedTuple):
    """The bad cells of one column in one block."""

    column: str
    rows: np.ndarray
    problem: str  # of the first of them


def check_size(source: PathLike, tracks: int) -> None:
    if not 0 < tracks <= MAX_TRACKS:
        raise InputError(f"{source}: {tracks:,} tracks; expected from 1 to {MAX_TRACKS:,}")


def faults(block: Block, labelled: bool) -> Iterator[Fault]:
    """Every column with a bad cell. The other cells of a masked hit are never looked at."""
    variables = block.variables
    good = (variables >= _LOWEST) & (variables <= _HIGHEST)
    masked = variables[:, _MASKS] == 1
    good[:, : _MASKS.start] |= np.tile(masked, MASK)
    good[:, _MASKS] = masked | (variables[:, _MASKS] == 0)
    for column in np.flatnonzero(~good.all(axis=0)):
        rows = np.flatnonzero(~good[:, column])
        yield Fault(VARIABLE_NAMES[column], rows, _problem(column, variables[rows[0], column]))
    if labelled and block.parameters is not None:
        q_over_pt = block.parameters[:, 0]
        size = np.abs(q_over_pt)
        rows = np.flatnonzero(~((size >= np.finfo(np.float32).tiny) & (size <= MAX_Q_OVER_PT)))
        if len(rows):
            expected = f"expected a non-zero value within ±{MAX_Q_OVER_PT:g} per GeV"
            yield Fault(TRUTH_NAMES[0], rows, f"is {q_over_pt[rows[0]]:g}; {expected}")


def _problem(column: int, value: float) -> str:
    if _MASKS.start <= column < _MASKS.stop:
        return f"is {value:g}; expected 0 (a hit) or 1 (none)"
    if np.isnan(value):
        unmasked = f", though Mask_{column % len(SLOTS)} marks a hit" * int(column < _MASKS.start)
        return f"has no value{unmasked}"
    return f"is {value:g} in hardware units; expected {_LOWEST[column]:g} to {_HIGHEST[column]:g}"


def hits_of(variables: np.ndarray) -> np.ndarray:
    """(rows, 12, 7), as `Tracks` holds them."""
    fields = variables[:, : len(HIT_NAMES)].reshape(-1, len(FIELDS), len(SLOTS))
    missing_hit = np.eye(len(FIELDS), dtype=np.float32)[MASK, :, None]
    return np.where(fields[:, MASK:] == 1, missing_hit, fields).transpose(0, 2, 1)


def variables_of(tracks: Tracks) -> np.ndarray:
    """(rows, 87), with NaN and mask 1 for the hits and the slots that `tracks` lack."""
    fields = np.full((len(tracks), len(FIELDS), len(SLOTS)), np.nan, np.float32)
    fields[:, MASK] = 1
    hits = tracks.hits.transpose(0, 2, 1)
    np.copyto(fields[:, :, : len(tracks.slots)], hits, where=hits[:, MASK:] == 0)
    return np.hstack([fields.reshape(-1, len(HIT_NAMES)), tracks.road])
