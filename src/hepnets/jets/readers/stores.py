"""What every file format is opened as: tables of named columns."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from hepnets.errors import InputError, unknown_name
from hepnets.jets.events import is_by_event

Chunk = dict[str, Any]  # NumPy or awkward arrays with the same rows


@dataclass(frozen=True)
class ColumnStore:
    """A table of an open file: a ROOT tree, an HDF5 group, or all that the file holds.

    The fields come from the format's module and take the names in the file. The methods take the
    columns of a mapping, where `X[2]` picks from the last axis of X and `E_{i}` joins E_0, E_1, ….
    """

    path: str
    format: str
    names: Collection[str]
    preview: Callable[[str], Any]  # at most one row of a column, to show its type
    rows: Callable[[str], int]
    unpacked_bytes: Callable[[Sequence[str]], int]
    chunks: Callable[[Sequence[str]], Iterator[Chunk]]  # all rows in order, a block at a time
    tree: str | None = None
    joined: Collection[str] = ()  # columns that `chunks` makes from others, such as `E_{i}`
    # The columns of the file's other tables, as "/tree/column". They are read like `names`.
    elsewhere: Callable[[], Collection[str]] = tuple
    entries: Callable[[str, int, int], Any] | None = None  # a column from start to stop, in ROOT

    def has(self, column: str) -> bool:
        return bool(self._parts(column))

    def stored_names(self, *columns: str) -> list[str]:
        """The names in the file that these columns are made of. Raises for an unknown column."""
        names = []
        for column in columns:
            if not (parts := self._parts(column)):
                message = str(unknown_name("column", column, self.names))
                if len(message) > len(column) + 200:  # too many to list
                    message = (
                        f"unknown column {column!r}; `hepnets inspect --columns '*'` lists them"
                    )
                raise InputError(f"{self.path}: {message}")
            names += parts
        return list(dict.fromkeys(names))

    def read(self, columns: Sequence[str]) -> Iterator[Chunk]:
        """All rows of these columns in order, a block at a time."""
        parts = {column: self.stored_names(column) for column in columns}
        for chunk in self.chunks(list(dict.fromkeys(chain(*parts.values())))):
            yield {column: self._assembled(column, own, chunk) for column, own in parts.items()}

    def first_row(self, column: str) -> Any:
        """`preview` for the column of a mapping."""
        parts = self.stored_names(column)
        return self._assembled(column, parts, {name: self.preview(name) for name in parts})

    def is_by_event(self, momenta: str) -> bool:
        """`is_by_event` for a column that has not been read."""
        return is_by_event(self.first_row(momenta))

    def _parts(self, column: str) -> list[str]:
        """The stored names behind one column, or none if the file lacks it."""
        is_here = column in self.names or column in self.joined
        if is_here or (column.startswith("/") and column in self.elsewhere()):
            return [column]
        if "{i}" in column and (members := numbered_families(self.names).get(column)):
            return members
        match = re.fullmatch(r"(.+)\[\d+\]", column)
        return [match[1]] if match and match[1] in self.names else []

    def _assembled(self, column: str, parts: list[str], chunk: Chunk) -> Any:
        if parts == [column]:
            return chunk[column]
        if len(parts) > 1:
            slots = [as_numpy(chunk[name]) for name in parts]
            return (np.ma if any(map(np.ma.is_masked, slots)) else np).stack(slots).swapaxes(0, 1)
        name, _, index = column.removesuffix("]").rpartition("[")
        try:
            return chunk[name][:, ..., int(index)]
        except IndexError as error:
            raise InputError(f"{self.path}: {name} has no column {index}") from error


# A file's tables by their names, each opened when it is called. None names the file as a whole.
Tables = Mapping[str | None, Callable[[], ColumnStore]]


def numbered_families(names: Collection[str]) -> dict[str, list[str]]:
    """Columns numbered from 0 or 1, such as E_0, E_1, ..., under the name `E_{i}`."""
    members: dict[str, dict[int, str]] = {}
    for name in names:
        if match := re.fullmatch(r"(.*\D)(\d{1,6})(\D*)", name):
            members.setdefault(f"{match[1]}{{i}}{match[3]}", {})[int(match[2])] = name
    return {
        family: [numbered[number] for number in sorted(numbered)]
        for family, numbered in members.items()
        if len(numbered) > 1 and min(numbered) <= 1
    }


def as_numpy(array: Any) -> np.ndarray:
    """A column without variable-length lists as a NumPy array, masked only if it has nulls."""
    values = array if isinstance(array, np.ndarray) else array.to_numpy()
    return values if np.ma.is_masked(values) else np.asarray(values)
