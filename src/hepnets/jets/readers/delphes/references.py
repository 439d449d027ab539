"""A jet's `Constituents` are references to the `fUniqueID` of objects in its event."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from hepnets.data.ragged import offsets_after, offsets_of
from hepnets.jets.assembly import counts_and_values
from hepnets.jets.events import unnested
from hepnets.jets.readers.delphes.constituents import GENERATED, kind_of
from hepnets.jets.readers.delphes.names import stored_names
from hepnets.jets.readers.joins import Derived, Events, Link, Members
from hepnets.jets.readers.stores import ColumnStore

_ENERGY_FLOW = ("EFlowTrack", "EFlowPhoton", "EFlowNeutralHadron")
_ID_BITS = 24  # the higher ones tell which process wrote the object
_PROBED_EVENTS = 100
_LEAST_SHARE_STORED = 0.5  # a few leptons may be stored where the other constituents are not


def by_reference(jets: str, holders: Sequence[str]) -> Link:
    """Its places count through the objects of one holder after another."""
    references, ids = f"{jets}.Constituents", [f"{holder}.fUniqueID" for holder in holders]
    return Link((references, *ids), partial(_members, references, ids))


def coverage(link: Link) -> Derived:
    def make(events: Events) -> Any:
        members = events.members(link)
        return members.coverage(members.counts < _counts(events.columns[link.needs[0]]))

    return Derived(link.needs, make)


class Probe:
    """What the first events with jets show. Only their references tell what jets are made of."""

    def __init__(self, store: ColumnStore, named: ColumnStore) -> None:
        self._store, self._names = store, stored_names(store)
        owners = dict.fromkeys(name.partition(".")[0] for name in self._names)
        kinds = {owner: kind for owner in owners if (kind := kind_of(named, owner))}
        self.generated = [holder for holder in kinds if kinds[holder] == GENERATED]
        self._holders = sorted(kinds, key=lambda h: (h in self.generated, h not in _ENERGY_FLOW))
        self._entries: Any = store.entries and cache(store.entries)  # a ROOT file has them
        self.holders = cache(self._holders_of)

    def _holders_of(self, jets: str) -> list[str]:
        """The branches that hold the constituents. There are none if they were not stored."""
        start = self._first_with(jets)
        wanted = _references(self._read(f"{jets}.Constituents", start))
        if not len(wanted):  # there is no jet, so any will do
            return self._holders[:1]
        has: dict[str, np.ndarray] = {}
        for holder in self._holders:
            if holder in self.generated and has and np.any([*has.values()], axis=0).all():
                break  # the generator's record is large
            has[holder] = _places(wanted, _keys(self._read(f"{holder}.fUniqueID", start))) >= 0
        found, is_stored = [], np.zeros(len(wanted), bool)
        # One object may be in several branches, as a muon is among the tracks and the towers.
        for holder in sorted(has, key=lambda holder: -has[holder].sum()):
            found += [holder] * bool(has[holder][~is_stored].any())
            is_stored |= has[holder]
        if is_stored.mean() < _LEAST_SHARE_STORED:
            return []
        if not set(found).isdisjoint(_ENERGY_FLOW):  # a few jets may lack one kind
            found += _ENERGY_FLOW
        return [holder for holder in self._holders if holder in found]

    def has_track_errors(self, jets: str) -> bool:
        import awkward as ak

        errors = filter(self._names.__contains__, (f"{h}.ErrorD0" for h in self.holders(jets)))
        return any(ak.any(self._read(name, self._first_with(jets)) > 0) for name in errors)

    def _first_with(self, jets: str) -> int:
        start, name = 0, self._names[f"{jets}.PT"]
        while start < self._store.rows(name):
            stop = 2 * start + _PROBED_EVENTS
            counts = unnested(self._entries(name, start, stop))[0]
            if counts.any():
                return start + int(np.flatnonzero(counts)[0])
            start = stop
        return 0

    def _read(self, name: str, start: int) -> Any:
        return self._entries(self._names[name], start, start + _PROBED_EVENTS)


def _members(references: str, ids: Sequence[str], events: Events) -> Members:
    wanted, counts = _references(events.columns[references]), _counts(events.columns[references])
    places = _places(wanted, np.concatenate([_keys(events.columns[name]) for name in ids]))
    is_stored = places >= 0
    offsets = offsets_after(is_stored, offsets_of(counts))
    return Members(events.counts(references), offsets, places[is_stored])


def _places(wanted: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Where each of the `wanted` first is among the `keys`, or −1."""
    if not len(keys):
        return np.full(len(wanted), -1)
    order = np.argsort(keys, kind="stable")
    places = order.take(np.searchsorted(keys[order], wanted), mode="clip")
    return np.where(keys[places] == wanted, places, -1)


def _references(constituents: Any) -> np.ndarray:
    """The keys that all the jets refer to."""
    import awkward as ak

    return _keys(ak.flatten(constituents["refs"], axis=2))


def _counts(constituents: Any) -> np.ndarray:
    return unnested(unnested(constituents["refs"])[1])[0]


def _keys(ids: Any) -> np.ndarray:
    """For a list of identifiers in each event, integers that also tell the events apart."""
    counts, flat = counts_and_values("", "fUniqueID", ids)
    return np.repeat(np.arange(len(counts)) << _ID_BITS, counts) | (flat & (2**_ID_BITS - 1))
