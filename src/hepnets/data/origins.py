"""Where each row of a data set came from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from hepnets.core.files import PathLike

Rows = np.ndarray | slice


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
