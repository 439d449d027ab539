"""A block of events, with each kind of object in them as flat columns."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import awkward as ak
import numpy as np

from hepnets.data.ragged import offsets_of
from hepnets.data.rows import Columns
from hepnets.errors import InputError
from hepnets.muons.readers.ntuples.layouts import Branches


@dataclass(frozen=True)
class Objects:
    """The hits, tracks or muons of some events, end to end."""

    columns: dict[str, Any]  # NumPy arrays, or Awkward ones where each object has a list
    branches: Branches
    counts: np.ndarray  # in each event

    def __getitem__(self, name: str) -> Any:
        return self.columns[name]

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def __len__(self) -> int:
        return int(self.counts.sum())

    @property
    def starts(self) -> np.ndarray:
        """The place of each event's first object."""
        return offsets_of(self.counts)[:-1]

    @cached_property
    def event(self) -> np.ndarray:
        """The place in the block of each object's event."""
        return np.arange(len(self.counts)).repeat(self.counts)


@dataclass(frozen=True)
class Events:
    """Consecutive entries of a tree."""

    path: str
    arrays: Mapping[str, Any]  # an Awkward array for each branch
    first_entry: int
    first_row: int  # the number of tracks before them

    def counts(self, branch: str) -> np.ndarray:
        """The length of a vector in each event."""
        return np.diff(self._lists(branch).offsets.data)

    def objects(self, branches: Branches) -> Objects:
        """Raises unless these branches are equally long in each event."""
        first, *_ = branches.values()
        counts = self.counts(first)
        expected = f"as many values as {first}"
        columns = {name: self._flat(branch, counts, expected) for name, branch in branches.items()}
        return Objects(columns, branches, counts)

    def values(self, branches: Branches) -> Columns:
        """One for each event. The EMTFNtuple stores such a value in a vector."""
        return {
            name: self._flat(branch, 1, "one value")
            if self.arrays[branch].ndim > 1
            else self.arrays[branch].to_numpy()
            for name, branch in branches.items()
        }

    def _flat(self, branch: str, counts: np.ndarray | int, expected: str) -> Any:
        lists = self._lists(branch)
        offsets = lists.offsets.data
        if (is_wrong := np.diff(offsets) != counts).any():
            entry = self.first_entry + is_wrong.argmax()
            raise InputError(f"{self.path}, entry {entry}: {branch} does not have {expected}")
        flat = lists.content[: offsets[-1]]
        return flat.data if flat.is_numpy else ak.Array(flat)

    def _lists(self, branch: str) -> ak.contents.ListOffsetArray:
        """Its parts come several times faster than from `ak.num` and `ak.flatten`."""
        return self.arrays[branch].layout.to_ListOffsetArray64(start_at_zero=True)
