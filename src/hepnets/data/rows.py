"""What jets and tracks have in common: they are rows, with origins, columns and faults."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self, TypeVar

import numpy as np

from hepnets.core.files import PathLike

Rows = np.ndarray | slice
Columns = dict[str, np.ndarray]  # one value per row under each name
Predictions = Mapping[str, np.ndarray]  # the same, but perhaps read from disk at each look-up


@dataclass(frozen=True)
class Origins:
    """The file and the place in it of every row, kept through slicing and shuffling."""

    paths: tuple[str, ...]
    file: np.ndarray  # (rows,) index into `paths`
    row: np.ndarray  # (rows,) counted from 0 in that file

    @classmethod
    def of_file(cls, path: PathLike, rows: int, first: int = 0) -> Self:
        """Consecutive rows of one file, or of data made in memory under a descriptive name."""
        return cls((str(path),), np.zeros(rows, np.int32), np.arange(first, first + rows))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        paths = tuple(dict.fromkeys(path for part in parts for path in part.paths))
        place = {path: index for index, path in enumerate(paths)}
        files = [np.array([place[p] for p in part.paths], np.int32)[part.file] for part in parts]
        return cls(paths, np.concatenate(files), np.concatenate([part.row for part in parts]))

    def __getitem__(self, rows: Rows) -> Self:
        return type(self)(self.paths, self.file[rows], self.row[rows])

    def of_each_file(self, most: int) -> Iterator[np.ndarray]:
        """For each file, the indices of its rows: at most so many, taken evenly."""
        for file in np.flatnonzero(np.bincount(self.file)):
            rows = np.flatnonzero(self.file == file)
            yield rows[np.arange(count := min(most, len(rows))) * len(rows) // count]

    def path(self, index: int = 0) -> str:
        return self.paths[self.file[index]]

    def name(self, index: int) -> str:
        """'tracks.csv, row 17', to begin an error message with."""
        return f"{self.path(index)}, row {self.row[index]}"


class Dataset(Protocol):
    """Validated rows, such as jets or tracks: a dataclass of arrays, and of dicts of them."""

    @property
    def origins(self) -> Origins: ...

    @property
    def groups(self) -> np.ndarray | None:
        """An integer per row, such as the event number. Equal ones stay in one split."""

    @property
    def kept(self) -> Columns:
        """The columns that the user asked to have copied beside the predictions."""

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """In order. It raises if their files do not match."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: Rows) -> Self: ...


Data = TypeVar("Data", bound=Dataset)


class Fault(NamedTuple):
    """The rows of a block that have one thing wrong with them."""

    cause: str
    rows: np.ndarray  # indices into the block, ascending
    detail: str = ""  # in place of `cause`, if more can be said of the first row

    def of_first_row(self, origins: Origins) -> str:
        return f"{origins.name(self.rows[0])}: {self.detail or self.cause}"
