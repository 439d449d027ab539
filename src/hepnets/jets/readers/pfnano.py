"""CMS PFNano: each event lists its particles once, and a table of indices joins them to jets."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hepnets.errors import InputError
from hepnets.jets.assembly import counts_and_values
from hepnets.jets.readers.stores import Chunk, Store
from hepnets.utils.ragged import offsets_of, row_of, spread

COLLECTIONS = ("FatJet", "Jet")
TRACK_COLUMNS = ("PFCands_d0", "PFCands_d0Err", "PFCands_dz", "PFCands_dzErr")

_MM_IN_A_CM = 10
# The forward calorimeter's deposits have the codes 1 and 2, which elsewhere mean quarks.
_FORWARD_CODES = {1: 130, 2: 22}


def joined(store: Store, collection: str) -> Store:
    """The file with every `PFCands_` column as (events, jets, particles)."""
    jet_index, particle_index = (f"{collection}PFCands_{end}" for end in ("jetIdx", "pFCandsIdx"))
    jet_pt, track_error = f"{collection}_pt", "PFCands_d0Err"

    def join(chunk: Chunk, names: Sequence[str], first_entry: int) -> Chunk:
        import awkward as ak

        jet, particle = (
            _flat_indices(store.path, name, chunk[name], chunk[target], first_entry)
            for name, target in ((jet_index, jet_pt), (particle_index, "PFCands_pt"))
        )
        particle = particle[np.argsort(jet, kind="stable")]
        jets_in_event = ak.to_numpy(ak.num(chunk[jet_pt]))
        counts = np.bincount(jet, minlength=jets_in_event.sum())
        of_jets, of_events = (ak.index.Index64(offsets_of(n)) for n in (counts, jets_in_event))

        def flat(name: str) -> np.ndarray:
            return counts_and_values(store.path, name, chunk[name])[1][particle]

        def by_jet(name: str) -> Any:
            values = flat(name)
            if name in TRACK_COLUMNS:  # as in JetClass: millimetres, and 0 for no track
                has_track = flat(track_error) >= 0 if track_error in chunk else True
                values = np.where(has_track, _MM_IN_A_CM * values, 0)
            if name == "PFCands_pdgId":
                for forward, usual in _FORWARD_CODES.items():
                    values[values == forward] = usual
            particles = ak.contents.ListOffsetArray(of_jets, ak.contents.NumpyArray(values))
            return ak.Array(ak.contents.ListOffsetArray(of_events, particles))

        return {n: by_jet(n) if n.startswith("PFCands_") else chunk[n] for n in names}

    def chunks(names: Sequence[str]) -> Iterator[Chunk]:
        if not any(name.startswith("PFCands_") for name in names):
            yield from store.chunks(names)
            return
        needed = [jet_index, particle_index, jet_pt, "PFCands_pt"]
        if missing := [name for name in needed if name not in store.names]:
            raise InputError(f"{store.path}: looks like PFNano, but lacks {', '.join(missing)}")
        if track_error in store.names and not set(names).isdisjoint(TRACK_COLUMNS):
            needed.append(track_error)
        first_entry = 0
        for chunk in store.chunks(list(dict.fromkeys([*names, *needed]))):
            yield join(chunk, names, first_entry)
            first_entry += len(chunk[jet_pt])

    return replace(store, chunks=chunks)


def _flat_indices(path: str, name: str, indices: Any, target: Any, first_entry: int) -> np.ndarray:
    """`indices` into each event's `target` as indices into that of all events end to end."""
    counts, flat = counts_and_values(path, name, indices)
    links, sizes = offsets_of(counts), counts_and_values(path, name, target)[0]
    outside = (flat < 0) | (flat >= spread(sizes, links))
    if outside.any():
        entry = first_entry + row_of(np.flatnonzero(outside), links)[0]
        raise InputError(f"{path}, entry {entry}: {name} points outside its collection")
    return flat + spread(offsets_of(sizes)[:-1], links)
