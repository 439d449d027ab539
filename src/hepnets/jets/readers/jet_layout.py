"""An open table of jets, with what its columns mean."""

from dataclasses import dataclass, field

import numpy as np

from hepnets.jets.readers.column_map import ColumnMap
from hepnets.jets.readers.stores import ColumnStore, as_numpy


@dataclass(frozen=True)
class JetLayout:
    name: str
    store: ColumnStore
    mapping: ColumnMap
    binary_names: tuple[str, ...] = ()  # the classes 0 and 1, if the file has no other labels
    # For columns whose unit is known, or which the store converts: the unit, and a formula.
    conversions: dict[str, tuple[str, str]] = field(default_factory=dict)
    given: ColumnMap | None = None  # the user's mapping, if it is part or all of `mapping`

    # In files of whole events:
    collection: str | None = None  # the jets that are read, such as "FatJet"
    collections: tuple[str, ...] = ()  # all those that could be
    constituents: str | None = None  # how the names of their constituents' columns begin
    weight_sums: dict[str, str] = field(default_factory=dict)  # a weight's column of subtotals

    @property
    def events(self) -> int | None:
        """The number of entries, unless each is a jet."""
        store, momenta = self.store, self.mapping.first_momentum
        return store.rows(store.stored_names(momenta)[0]) if store.is_by_event(momenta) else None

    def sum_of_weights(self) -> float | None:
        """Of all the generated events, also those that a skim has dropped, if the file tells."""
        column = self.weight_sums.get(self.mapping.weight or "")
        if not (column and self.store.has(column)):
            return None
        parts = (as_numpy(chunk[column]) for chunk in self.store.read([column]))
        return float(sum(part.sum(dtype=np.float64) for part in parts))
