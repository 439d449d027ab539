"""Delphes files: which jets to read, and what their columns mean."""

from collections.abc import Sequence

from hepnets.errors import InputError, unknown_name
from hepnets.jets.particles import TRACK_FEATURES
from hepnets.jets.readers.column_map import ColumnMap
from hepnets.jets.readers.delphes.constituents import PREFIX, TRACK_COLUMNS, constituent_columns
from hepnets.jets.readers.delphes.names import stored_names, with_short_names
from hepnets.jets.readers.delphes.references import Probe, by_reference, coverage
from hepnets.jets.readers.jet_layout import JetLayout
from hepnets.jets.readers.joins import COVERAGE, with_columns
from hepnets.jets.readers.stores import ColumnStore


class NoCollectionChosen(InputError):
    def __init__(self, path: str, choices: Sequence[str]) -> None:
        listed = ", ".join(choices)
        super().__init__(f"{path}: has the jets {listed}; choose with --collection")
        self.choices = choices


def jet_collections(store: ColumnStore) -> list[str]:
    """Empty unless this is a Delphes tree."""
    names = stored_names(store) if store.entries else {}
    owners = (name.removesuffix(".Constituents") for name in names if ".Constituents" in name)
    return [jets for jets in owners if f"{jets}.PT" in names]


def layout(store: ColumnStore, collection: str | None) -> JetLayout | None:
    if not (collections := jet_collections(store)):
        return None
    named = with_short_names(store)
    probe = Probe(store, named)
    if collection not in (None, *collections):
        raise InputError(
            f"{store.path}: {unknown_name('collection', str(collection), collections)}"
        )
    if not (collection and probe.holders(collection)):
        collection = _chosen(store.path, probe, collections, collection)
    holders = probe.holders(collection)
    link = by_reference(collection, holders)
    derived, conversions = constituent_columns(named, holders, link)
    derived[COVERAGE] = coverage(link)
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


def _chosen(path: str, probe: Probe, collections: Sequence[str], asked: str | None) -> str:
    """The only reconstructed jets whose constituents are stored, or else the only ones at all."""
    stored = list(filter(probe.holders, collections))
    if asked or not stored:
        others = f"; those of {', '.join(stored)} were" if stored else ""
        raise InputError(
            f"{path}: the constituents of {asked or 'its jets'} were not stored, as the card's "
            f"TreeWriter has no branch for them{others}"
        )
    detected = [jets for jets in stored if probe.holders(jets)[0] not in probe.generated]
    if len(detected or stored) > 1:
        raise NoCollectionChosen(path, stored)
    return (detected or stored)[0]
