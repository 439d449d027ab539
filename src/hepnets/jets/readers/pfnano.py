"""CMS PFNano: each event lists its particles once, and a table of indices joins them to jets."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hepnets.data.ragged import offsets_of, row_of, row_sums, spread
from hepnets.data.rows import Fault
from hepnets.errors import InputError
from hepnets.jets.assembly import counts_and_values, filled
from hepnets.jets.readers.stores import Chunk, ColumnStore

COLLECTIONS = ("FatJet", "Jet")
TRACK_COLUMNS = ("PFCands_d0", "PFCands_d0Err", "PFCands_dz", "PFCands_dzErr")
# A column that `joined` adds: whether the file lacks some of a jet's constituents.
IS_PARTIAL = "PFCands_are_partial"

_TRACK_ERROR = "PFCands_d0Err"
_MM_IN_A_CM = 10
# The forward calorimeter's deposits have the codes 1 and 2, which elsewhere mean quarks.
_FORWARD_CODES = {1: 130, 2: 22}
# A whole jet's constituents sum to its raw pT within 0.3%. Corrections raise the pT by up to 50%.
_LEAST_SHARE_OF_RAW_PT, _LEAST_SHARE_OF_PT = 0.97, 0.6


def conversions(store: ColumnStore) -> dict[str, tuple[str, str]]:
    """For each column that `joined` changes, its unit and a formula for it."""
    no_track = f" if {_TRACK_ERROR} >= 0 else 0" if _TRACK_ERROR in store.names else ""
    tracks = {name: ("mm", f"{_MM_IN_A_CM} * {name}{no_track}") for name in TRACK_COLUMNS}
    return tracks | {"PFCands_pdgId": ("", f"{_FORWARD_CODES}.get(PFCands_pdgId, PFCands_pdgId)")}


def partial_jets(chunk: Chunk) -> list[Fault]:
    cause = (
        "the file has only part of the jet's constituents, to judge by its nConstituents or its pT "
        "(PFNano may have been made for the other --collection)"
    )
    return [Fault(cause, rows)] if len(rows := np.flatnonzero(chunk[IS_PARTIAL])) else []


def joined(store: ColumnStore, collection: str) -> ColumnStore:
    """The file with every `PFCands_` column as (events, jets, particles)."""
    jet_index, particle_index = (f"{collection}PFCands_{end}" for end in ("jetIdx", "pFCandsIdx"))
    jet_pt, raw_factor, count = (f"{collection}_{n}" for n in ("pt", "rawFactor", "nConstituents"))

    def join(chunk: Chunk, names: Sequence[str], first_entry: int) -> Chunk:
        import awkward as ak

        def flat(name: str) -> np.ndarray:
            return filled(counts_and_values(store.path, name, chunk[name])[1])

        jet, particle = (
            _flat_indices(store.path, name, chunk[name], chunk[target], first_entry)
            for name, target in ((jet_index, jet_pt), (particle_index, "PFCands_pt"))
        )
        particle = particle[np.argsort(jet, kind="stable")]
        jets_in_event = ak.to_numpy(ak.num(chunk[jet_pt]))
        counts = np.bincount(jet, minlength=jets_in_event.sum())
        of_jets, of_events = (ak.index.Index64(offsets_of(n)) for n in (counts, jets_in_event))

        def by_jet(name: str) -> Any:
            values = flat(name)[particle]
            if name in TRACK_COLUMNS:  # as in JetClass: millimetres, and 0 for no track
                no_track = flat(_TRACK_ERROR)[particle] < 0 if _TRACK_ERROR in chunk else False
                values = np.where(no_track, 0, _MM_IN_A_CM * values)
            if name == "PFCands_pdgId":
                for forward, usual in _FORWARD_CODES.items():
                    values[values == forward] = usual
            return ak.contents.ListOffsetArray(of_jets, ak.contents.NumpyArray(values))

        def is_partial() -> Any:
            share = _LEAST_SHARE_OF_PT
            if raw_factor in chunk:
                share = _LEAST_SHARE_OF_RAW_PT * (1 - flat(raw_factor))
            lacking = row_sums(flat("PFCands_pt")[particle], of_jets.data) < share * flat(jet_pt)
            return ak.contents.NumpyArray(lacking | (count in chunk and counts < flat(count)))

        def by_event(name: str) -> Any:
            jets = is_partial() if name == IS_PARTIAL else by_jet(name)
            return ak.Array(ak.contents.ListOffsetArray(of_events, jets))

        return {n: by_event(n) if n.startswith("PFCands_") else chunk[n] for n in names}

    def chunks(names: Sequence[str]) -> Iterator[Chunk]:
        if not any(name.startswith("PFCands_") for name in names):
            yield from store.chunks(names)
            return
        needed = [jet_index, particle_index, jet_pt, "PFCands_pt"]
        if missing := [name for name in needed if name not in store.names]:
            raise InputError(f"{store.path}: looks like PFNano, but lacks {', '.join(missing)}")
        needed = [*names, *needed, *([raw_factor, count] if IS_PARTIAL in names else [])]
        needed += [_TRACK_ERROR] * (not set(names).isdisjoint(TRACK_COLUMNS))
        first_entry = 0
        for chunk in store.chunks([n for n in dict.fromkeys(needed) if n in store.names]):
            yield join(chunk, names, first_entry)
            first_entry += len(chunk[jet_pt])

    def preview(name: str) -> Any:
        values = store.preview(name)
        return values[:, np.newaxis] if name.startswith("PFCands_") else values

    return replace(store, preview=preview, chunks=chunks, joined=[*store.joined, IS_PARTIAL])


def _flat_indices(path: str, name: str, indices: Any, target: Any, first_entry: int) -> np.ndarray:
    """Turn `indices` into each event's `target` list into indices into all the lists end to end."""
    counts, flat = counts_and_values(path, name, indices)
    links, sizes = offsets_of(counts), counts_and_values(path, name, target)[0]
    outside = (flat < 0) | (flat >= spread(sizes, links))
    if outside.any():
        entry = first_entry + row_of(np.flatnonzero(outside), links)[0]
        raise InputError(f"{path}, entry {entry}: {name} points outside its collection")
    return flat + spread(offsets_of(sizes)[:-1], links)
