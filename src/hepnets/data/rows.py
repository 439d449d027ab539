"""What jets and tracks have in common: they are rows, with named columns and faults."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol, Self, TypeVar

import numpy as np

from hepnets.data.origins import Origins, Rows

Columns = dict[str, np.ndarray]  # one value per row under each name
Predictions = Mapping[str, np.ndarray]  # the same, but perhaps read from disk at each look-up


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
