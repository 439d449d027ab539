"""What every file format is opened as: tables of named columns."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

Chunk = dict[str, Any]  # NumPy or awkward arrays with the same rows


@dataclass(frozen=True)
class ColumnStore:
    """A table of an open file: a ROOT tree, an HDF5 group, or all that the file holds."""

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
