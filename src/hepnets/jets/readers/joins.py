"""Files that list each event's objects once, and say elsewhere which belong to which jet.

A layout offers these as further columns, (events, jets, objects), made while the file is read.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from hepnets.core.threads import in_threads
from hepnets.data.ragged import offsets_of, row_of, spread
from hepnets.errors import InputError
from hepnets.jets.assembly import counts_and_values, filled
from hepnets.jets.events import unnested
from hepnets.jets.readers.stores import Chunk, ColumnStore

# A column of such layouts: how many of each jet's constituents the file has.
COVERAGE = "the share of stored constituents"
WHOLE, PART, NOTHING = range(3)


@dataclass(frozen=True)
class Members:
    """The objects of each jet, in a run of events."""

    jets_in_event: np.ndarray
    offsets: np.ndarray  # those of jet i are at `places[offsets[i] : offsets[i + 1]]`
    places: np.ndarray  # among the objects of all the events, end to end

    @cached_property
    def counts(self) -> np.ndarray:
        return np.diff(self.offsets)

    def per_object(self, values: np.ndarray) -> Any:
        """A value for each of the `places`, as (events, jets, objects)."""
        return _lists(offsets_of(self.jets_in_event), _lists(self.offsets, values).layout)

    def coverage(self, is_partial: np.ndarray) -> Any:
        """The column `COVERAGE`, (events, jets)."""
        shares = np.where(is_partial, np.where(self.counts, PART, NOTHING), WHOLE)
        return _lists(offsets_of(self.jets_in_event), shares)


class Link(NamedTuple):
    """How to find the `Members`, and from which columns."""

    needs: tuple[str, ...]
    find: Callable[["Events"], Members]


@dataclass(frozen=True)
class Events:
    """A run of a file's entries, in the columns as they are stored."""

    path: str
    columns: Chunk
    first_entry: int = 0
    _found: dict[Link, Members] = field(default_factory=dict)

    def members(self, link: Link) -> Members:
        if link not in self._found:
            self._found[link] = link.find(self)
        return self._found[link]

    def counts(self, name: str) -> np.ndarray:
        return unnested(self.columns[name])[0]

    def flat(self, name: str) -> np.ndarray:
        return filled(counts_and_values(self.path, name, self.columns[name])[1])

    def places(self, index: str, sizes: np.ndarray, least: int = 0) -> np.ndarray:
        """Turn indices into each event's list, of these `sizes`, into indices into all lists."""
        offsets, indices = offsets_of(self.counts(index)), self.flat(index)
        if indices.dtype.kind not in "iu":
            raise InputError(f"{self.path}: {index} must hold whole numbers")
        if (outside := (indices < least) | (indices >= spread(sizes, offsets))).any():
            entry = self.first_entry + row_of(np.flatnonzero(outside), offsets)[0]
            raise InputError(f"{self.path}, entry {entry}: {index} points outside its collection")
        return indices.astype(np.int64) + spread(offsets_of(sizes)[:-1], offsets)


class Derived(NamedTuple):
    """A column that is made from stored ones."""

    needs: Sequence[str]
    make: Callable[[Events], Any]


def by_index(jets: str, jet_index: str, table: tuple[str, str] | None = None) -> Link:
    """Objects that each hold the index of one of the `jets`, or −1 for none.

    If the indices are a table of their own, `table` names its index into the objects, and a column
    of those.
    """

    def find(events: Events) -> Members:
        jets_in_event = events.counts(jets)
        jet = events.places(jet_index, jets_in_event, least=0 if table else -1)
        if table:
            places = events.places(table[0], events.counts(table[1]))
        else:
            jet = jet[places := np.flatnonzero(events.flat(jet_index) >= 0)]
        offsets = offsets_of(np.bincount(jet, minlength=jets_in_event.sum()))
        return Members(jets_in_event, offsets, places[np.argsort(jet, kind="stable")])

    return Link((jets, jet_index, *(table or ())), find)


def joined(
    link: Link, name: str, value: Callable[..., np.ndarray] | None = None, *more: str
) -> Derived:
    """The objects' column by jet. `value` converts it, and also takes `more` of their columns."""

    def make(events: Events) -> Any:
        members = events.members(link)
        if not np.array_equal(events.counts(name), events.counts(link.needs[-1])):
            raise InputError(f"{events.path}: {name} is not as long as {link.needs[-1]}")
        columns = [events.flat(column)[members.places] for column in (name, *more)]
        return members.per_object(value(*columns) if value else columns[0])

    return Derived((name, *more, *link.needs), make)


def with_columns(
    store: ColumnStore, derived: Mapping[str, Derived], unlisted: Collection[str] = ()
) -> ColumnStore:
    """The store with these columns too. The `unlisted` can be read, but are not among its names."""

    def needs(names: Sequence[str]) -> list[str]:
        own = (derived[name].needs if name in derived else [name] for name in names)
        return list(dict.fromkeys(need for columns in own for need in columns))

    def made(names: Sequence[str], events: Events) -> Chunk:
        return {n: derived[n].make(events) if n in derived else events.columns[n] for n in names}

    def stored(names: Sequence[str]) -> Iterator[Events]:
        first_entry = 0
        for chunk in store.read(names):
            yield Events(store.path, chunk, first_entry)
            first_entry += len(chunk[names[0]])

    def chunks(names: Sequence[str]) -> Iterator[Chunk]:
        return in_threads(partial(made, names), stored(needs(names)), threads=1)

    def preview(name: str) -> Any:
        first = {need: store.first_row(need) for need in needs([name])}
        return made([name], Events(store.path, first))[name]

    return replace(
        store,
        names=dict.fromkeys(name for name in (*store.names, *derived) if name not in unlisted),
        joined={*store.joined, *unlisted},
        preview=preview,
        rows=lambda name: store.rows(store.stored_names(*needs([name]))[0]),
        unpacked_bytes=lambda names: store.unpacked_bytes(store.stored_names(*needs(names))),
        chunks=chunks,
    )


def _lists(offsets: np.ndarray, content: Any) -> Any:
    import awkward as ak

    content = ak.contents.NumpyArray(content) if isinstance(content, np.ndarray) else content
    return ak.Array(ak.contents.ListOffsetArray(ak.index.Index64(offsets), content))
