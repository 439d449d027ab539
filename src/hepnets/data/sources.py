"""A file as blocks of rows, and what becomes of the rows that no model can take."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple

import numpy as np

from hepnets.data.rows import Data, Fault, Origins
from hepnets.errors import InputError, check_choice

BAD_ROWS = ("error", "skip")

_MOST_CAUSES_NAMED, _MOST_ROWS_NAMED = 5, 10


class Screened(NamedTuple, Generic[Data]):
    """Consecutive rows of a file, the bad ones included."""

    rows: Data
    faults: Sequence[Fault]
    # The cuts in their order, each with the rows, if any, that fail it: these are no error, but are
    # not used. A cut's `cause` is the condition that the other rows meet.
    left_out: Sequence[Fault] = ()
    entries: np.ndarray | None = None  # in a file with one entry an event, that of each row

    @property
    def is_good(self) -> np.ndarray:
        return ~is_in_any([*self.faults, *self.left_out], len(self.rows))

    @property
    def good_rows(self) -> Data:
        return self.rows if (is_good := self.is_good).all() else self.rows[is_good]

    def without_unused_faults(self) -> "Screened[Data]":
        """A bad value does no harm in a row that is left out."""
        is_used = ~is_in_any(self.left_out, len(self.rows))
        faults = [
            Fault(cause, used, detail if used[0] == rows[0] else "")
            for cause, rows, detail in self.faults
            if len(used := rows[is_used[rows]])
        ]
        return self._replace(faults=faults)


def is_in_any(faults: Iterable[Fault], rows: int) -> np.ndarray:
    found = np.zeros(rows, bool)
    for fault in faults:
        found[fault.rows] = True
    return found


def _no_events() -> None: ...


@dataclass(frozen=True)
class Source(Generic[Data]):
    """One file. `read` opens it and yields all its rows in order, some megabytes at a time."""

    path: str
    read: Callable[[], Iterator[Screened[Data]]]
    bad_rows: str = "error"
    fingerprint: str | None = None  # of rows in memory, whose `path` only describes them
    # The number of its entries, if it has one an event. Those without any row count too.
    events: Callable[[], int | None] = _no_events

    def __post_init__(self) -> None:
        check_choice("choice of bad_rows", self.bad_rows, BAD_ROWS)

    def blocks(self) -> Iterator[Data]:
        """The good rows."""
        return filter(len, (block.good_rows for block in self.screened()))

    def screened(self) -> Iterator[Screened[Data]]:
        """Raises for the first bad row, or, if they are skipped, names them at the end."""
        skipped = FaultTally()
        for block in map(Screened.without_unused_faults, self.read()):
            if block.faults and self.bad_rows == "error":
                first = min(block.faults, key=lambda fault: fault.rows[0])
                problem = first.of_first_row(block.rows.origins)
                raise InputError(f"{problem}; --bad-rows skip passes over such rows")
            skipped.add(block.rows.origins, block.faults)
            yield block
        if skipped.count:
            warnings.warn(f"{self.path}: skipped {skipped}", stacklevel=2)


def no_rows(
    paths: Sequence[str], kind: type, good: str = "", removed: Mapping[str, int] | None = None
) -> InputError:
    """The error for files that are all empty, or from which cuts have `removed` all rows."""
    if removed:
        counts = "; ".join(f"{count:,} fail '{cut}'" for cut, count in removed.items())
        return InputError(
            f"no {kind.__name__.lower()} of {paths[0]}{' …' * (len(paths) > 1)} are left: {counts}"
        )
    others = f", and nor do the {len(paths) - 1} other files" if len(paths) > 1 else ""
    return InputError(f"{paths[0]}: holds no {good}{kind.__name__.lower()}{others}")


@dataclass
class FaultTally:
    """Which rows of one file have which fault, in memory that does not grow with their number."""

    count: int = 0
    counts: Counter[str] = field(default_factory=Counter)
    first_rows: dict[str, list[int]] = field(default_factory=dict)

    def add(self, origins: Origins, faults: Sequence[Fault]) -> None:
        for cause, rows, _ in faults:
            self.counts[cause] += len(rows)
            named = self.first_rows.setdefault(cause, [])
            named += origins.row[rows[: _MOST_ROWS_NAMED - len(named)]].tolist()
        self.count += int(is_in_any(faults, len(origins.row)).sum())

    def __str__(self) -> str:
        """'2 rows: a particle's pT is negative (rows 3, 17)'."""
        causes = []
        for cause, count in self.counts.most_common(_MOST_CAUSES_NAMED):
            rows = self.first_rows[cause]
            more = f" and {count - len(rows):,} more" if count > len(rows) else ""
            causes.append(f"{cause} (row{'s' * (count > 1)} {', '.join(map(str, rows))}{more})")
        if others := len(self.counts) - len(causes):
            causes.append(f"and {others} rarer faults, which `hepnets inspect` lists")
        return f"{self.count:,} row{'s' * (self.count > 1)}: {'; '.join(causes)}"
