"""Delphes: a jet's `Constituents` are references to the `fUniqueID` of objects in its event."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from hepnets.data.ragged import offsets_after, offsets_of
from hepnets.errors import InputError, check_choice
from hepnets.jets.assembly import counts_and_values
from hepnets.jets.particles import TRACK_FEATURES
from hepnets.jets.readers.column_map import ColumnMap
from hepnets.jets.readers.delphes_constituents import (
    PREFIX,
    TRACK_COLUMNS,
    constituent_columns,
    kind_of,
)
from hepnets.jets.readers.delphes_names import stored_names, with_short_names
from hepnets.jets.readers.jet_layout import JetLayout
from hepnets.jets.readers.joins import COVERAGE, Derived, Events, Link, Members, with_columns
from hepnets.jets.readers.stores import ColumnStore

_ENERGY_FLOW = ("EFlowTrack", "EFlowPhoton", "EFlowNeutralHadron")
_ID_BITS = 24  # the higher ones tell which process wrote the object
_PROBED_EVENTS = 100
_LEAST_SHARE_STORED = 0.5  # a few leptons may be stored where the other constituents are not


class NoCollectionChosen(InputError):
    def __init__(self, store: ColumnStore, choices: Sequence[str]) -> None:
        listed = ", ".join(choices)
        super().__init__(f"{store.path}: has the jets {listed}; choose with --collection")
        self.store, self.choices = store, choices


def jet_collections(store: ColumnStore) -> list[str]:
    """Empty unless this is a Delphes tree."""
    names = stored_names(store) if store.entries else {}
    owners = (name.removesuffix(".Constituents") for name in names)
    return [jets for jets in owners if f"{jets}.PT" in names]


def layout(store: ColumnStore, collection: str | None) -> JetLayout | None:
    if not (collections := jet_collections(store)):
        return None
    named = with_short_names(store)
    probe = _Probe(store, named)
    if collection:
        try:
            check_choice("collection", collection, collections)
        except InputError as error:
            raise InputError(f"{store.path}: {error}") from None
    if not (collection and probe.holders(collection)):
        collection = _chosen(named, collection, {c: probe.holders(c) for c in collections})
    holders = probe.holders(collection)
    references = f"{collection}.Constituents"
    ids = tuple(f"{holder}.fUniqueID" for holder in holders)
    link = Link((references, *ids), partial(_members, references, ids))
    derived, conversions = constituent_columns(named, holders, link)

    def coverage(events: Events) -> Any:
        members = events.members(link)
        return members.coverage(members.counts < _references(events.columns[references])[1])

    derived[COVERAGE] = Derived(link.needs, coverage)
    roles = {"pt": "PT", "eta": "Eta", "phi": "Phi", "mass": "Mass", "pdg_id": "PID"}
    tracks = dict(zip(TRACK_FEATURES, TRACK_COLUMNS, strict=True))
    # Where a card does not smear the impact parameters, they are the generator's truth.
    tracks = tracks if probe.has_track_errors(collection) else {}
    particles, features = (
        {key: PREFIX + end for key, end in ends.items() if PREFIX + end in derived}
        for ends in (roles, tracks)
    )
    weight, event = (name if named.has(name) else None for name in ("Event.Weight", "Event.Number"))
    return JetLayout(
        f"Delphes, {collection} of {', '.join(holders)}",
        with_columns(named, derived, unlisted=[COVERAGE]),
        ColumnMap(particles, features, weight=weight, event=event),
        conversions=conversions,
        collection=collection,
        collections=tuple(collections),
        constituents=PREFIX,
    )


def _chosen(store: ColumnStore, asked: str | None, holders: dict[str, list[str]]) -> str:
    """The only reconstructed jets whose constituents are stored, or else the only ones at all."""
    stored = [jets for jets in holders if holders[jets]]
    if asked or not stored:
        raise InputError(
            f"{store.path}: the constituents of {asked or 'its jets'} were not stored, as the "
            "card's TreeWriter has no branch for them"
            + f"; those of {', '.join(stored)} were"
            * bool(stored)
        )
    detected = [jets for jets in stored if kind_of(store, holders[jets][0]) != "generated"]
    if len(detected or stored) > 1:
        raise NoCollectionChosen(store, stored)
    return (detected or stored)[0]


class _Probe:
    """What the first events with jets show. Only their references tell what jets are made of."""

    def __init__(self, store: ColumnStore, named: ColumnStore) -> None:
        self._store, self._names = store, stored_names(store)
        owners = dict.fromkeys(name.partition(".")[0] for name in self._names)
        holders = [owner for owner in owners if kind_of(named, owner)]
        self._holders = sorted(holders, key=lambda holder: holder not in _ENERGY_FLOW)
        self._entries: Any = store.entries and cache(store.entries)
        self.holders = cache(self._holders_of)

    def _holders_of(self, jets: str) -> list[str]:
        """The branches that hold the constituents. None if they were not stored."""
        start = self._first_with(jets)
        wanted = _references(self._read(f"{jets}.Constituents", start))[0]
        if not len(wanted):  # there is no jet, so any will do
            return self._holders[-1:]
        has = {
            h: np.isin(wanted, _keys(self._read(f"{h}.fUniqueID", start))) for h in self._holders
        }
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
        import awkward as ak

        start, name = 0, self._names[f"{jets}.PT"]
        while start < self._store.rows(name):
            stop = 2 * start + _PROBED_EVENTS
            counts = ak.to_numpy(ak.num(self._entries(name, start, stop)))
            if counts.any():
                return start + int(np.flatnonzero(counts)[0])
            start = stop
        return 0

    def _read(self, name: str, start: int) -> Any:
        return self._entries(self._names[name], start, start + _PROBED_EVENTS)


def _members(references: str, ids: Sequence[str], events: Events) -> Members:
    wanted, counts = _references(events.columns[references])
    keys = np.concatenate(
        [*(_keys(events.columns[name]) for name in ids), [np.iinfo(np.int64).max]]
    )
    order = np.argsort(keys, kind="stable")
    places = order[np.searchsorted(keys[order], wanted)]
    is_stored = keys[places] == wanted
    offsets = offsets_after(is_stored, offsets_of(counts))
    return Members(events.counts(references), offsets, places[is_stored])


def _references(constituents: Any) -> tuple[np.ndarray, np.ndarray]:
    """The keys that all the jets refer to, and the number for each jet."""
    import awkward as ak

    references = constituents["refs"]
    return _keys(ak.flatten(references, axis=2)), ak.to_numpy(ak.flatten(ak.num(references, 2)))


def _keys(ids: Any) -> np.ndarray:
    """For a list of identifiers in each event, integers that also tell the events apart."""
    counts, flat = counts_and_values("", "fUniqueID", ids)
    return np.repeat(np.arange(len(counts)) << _ID_BITS, counts) | (flat & (2**_ID_BITS - 1))
