"""A block of events, with each kind of object in them as flat columns."""

from collections.abc import Mapping
from dataclasses import dataclass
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

    @property
    def event(self) -> np.ndarray:
        """The place in the block of each object's event."""
        return np.arange(len(self.counts)).repeat(self.counts)


@dataclass(frozen=True)
class Events:
    """Consecutive entries of a tree."""

    path: str
    arrays: Mapping[str, Any]  # an Awkward array for each branch
    first_entry: int

    def objects(self, branches: Branches) -> Objects:
        """Raises unless these branches are equally long in each event."""
        first, *_ = branches.values()
        counts, columns = ak.num(self.arrays[first]).to_numpy(), {}
        for name, branch in branches.items():
            self._check(branch, counts, f"as many values as {first}")
            flat = ak.flatten(self.arrays[branch])
            columns[name] = flat.to_numpy() if flat.ndim == 1 else flat
        return Objects(columns, branches, counts)

    def values(self, branches: Branches) -> Columns:
        """One for each event. The EMTFNtuple stores such a value in a vector."""
        for branch in branches.values():
            if self.arrays[branch].ndim > 1:
                self._check(branch, 1, "one value")
        return {name: ak.ravel(self.arrays[branch]).to_numpy() for name, branch in branches.items()}

    def _check(self, branch: str, counts: np.ndarray | int, expected: str) -> None:
        array = self.arrays[branch]
        is_wrong = ak.num(array).to_numpy() != counts if array.ndim > 1 else np.ones(1, bool)
        if is_wrong.any():
            entry = self.first_entry + is_wrong.argmax()
            raise InputError(f"{self.path}, entry {entry}: {branch} does not have {expected}")
