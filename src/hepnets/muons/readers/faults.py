"""Finding the cells of a muon file that are missing or out of range."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from hepnets.data.rows import Fault
from hepnets.muons.readers.variables import (
    FIELD_NAMES,
    ROAD_NAMES,
    TRUTH_NAMES,
    WORDS_NAME,
    UncheckedTracks,
)
from hepnets.muons.tracks import CSC_SLOTS, MASK, PHI, THETA, TIME

# What a model may need beyond the CSC hits' positions and bends.
TIMES, ROAD, ALL_SLOTS = "time", "road", "all slots"

# What the hardware words can hold.
FIELD_RANGES = ((0, 8191), (0, 127), (-512, 512), (-8, 8), (1, 4), (0, 1), (0, 1))
_ROAD_RANGES = ((0, 8), (0, 6), (0, 255))
_CHOICES = {WORDS_NAME: (0, 1), "endcap": (-1, 1), "sector": (1, 2, 3, 4, 5, 6)}
_NOT_FINITE = "not a finite number"
MAX_Q_OVER_PT = 2.0  # a muon under 0.5 GeV reaches no chamber: the column holds something else


class BadCells(NamedTuple):
    """The bad cells of one column in one block."""

    column: str
    rows: np.ndarray
    problem: str  # what is wrong with the first, such as "is 40; expected 0 to 6"

    def fault(self) -> Fault:
        cause = f"{self.column} is missing or out of range"
        return Fault(cause, self.rows, f"{self.column} {self.problem}")


def bad_cells(
    block: UncheckedTracks, labelled: bool, needs: Collection[str] | None = None
) -> Iterator[BadCells]:
    """The bad cells in every column, or in those that a model with these `needs` takes.

    The other cells of a masked hit are never looked at.
    """
    found = list(_bad_variables(block, (TIMES, ROAD, ALL_SLOTS) if needs is None else needs))
    found += _bad_extras(block)
    if labelled and block.parameters is not None:
        found += _bad_truth(block.parameters[:, : None if needs is None else 1])
    for column, rows, problem in found:
        if block.text_of and _NOT_FINITE in problem:
            problem += f"; the cell holds {block.text_of(column, rows[0])[:30]!r}"
        yield BadCells(column, rows, problem)


def _bad_variables(block: UncheckedTracks, needs: Collection[str]) -> Iterator[BadCells]:
    fields = block.fields[..., : None if ALL_SLOTS in needs else len(CSC_SLOTS)]
    masks = fields[:, MASK]
    good = _within(fields, np.array(FIELD_RANGES)[:, None].repeat(fields.shape[2], axis=1))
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


def _bad_extras(block: UncheckedTracks) -> Iterator[BadCells]:
    for name, column in block.extras.items():
        choices = _CHOICES.get(name)
        if len(
            rows := np.flatnonzero(~(np.isin(column, choices) if choices else np.isfinite(column)))
        ):
            expected = f"; expected one of {', '.join(map(str, choices))}" if choices else ""
            yield BadCells(name, rows, f"is {_shown(column[rows[0]])}{expected}")


def _within(values: np.ndarray, limits: np.ndarray) -> np.ndarray:
    lowest, highest = np.moveaxis(limits, -1, 0).astype(np.float32, order="C")
    return (values >= lowest) & (values <= highest)


def _bad_truth(parameters: np.ndarray) -> Iterator[BadCells]:
    """The true φ and η may be NaN, but q/pT must have a value."""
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
    problem = _problem(value, FIELD_RANGES[field])
    if not np.isfinite(value):
        return f"{problem}, though Mask_{slot} marks a hit" if hit[MASK] == 0 else problem
    if field == PHI:
        return f"{problem} hardware units (a table holds units / 60, with no offset)"
    if field == THETA:
        return f"{problem} whole hardware units (a table holds units × 0.285, with no offset)"
    return problem
