"""Turning a file's columns into blocks of `Jets`, as its mapping says."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hepnets.core.threads import Result, in_threads
from hepnets.data.origins import Origins
from hepnets.data.rows import Columns, Fault
from hepnets.jets.assembly import Flattener
from hepnets.jets.faults import faults
from hepnets.jets.jets import Jets, from_flat
from hepnets.jets.particles import types_from_flags
from hepnets.jets.readers import pfnano
from hepnets.jets.readers.columns import read_columns
from hepnets.jets.readers.formulas import formulas_of
from hepnets.jets.readers.jet_columns import JetColumns, is_by_event, one_row_a_jet
from hepnets.jets.readers.layouts import JetLayout
from hepnets.jets.readers.mapping import GEV_IN_A_UNIT, MOMENTUM_SETS, TYPE_FLAGS, ColumnMap
from hepnets.jets.readers.momenta import hadron_coordinates
from hepnets.jets.readers.stores import Chunk

_IDENTITY_ROLES = ("pdg_id", "valid", *TYPE_FLAGS)


def extract(
    layout: JetLayout,
    keep: Sequence[str],
    needs: Collection[str] | None,
    finish: Callable[[Jets, list[Fault]], Result],
) -> Iterator[Result]:
    """Yield `finish(jets, faults)` for each block of the file, in order. It runs in threads."""
    path, mapping, formulas = layout.store.path, layout.mapping, formulas_of(layout)
    momenta = mapping.first_momentum
    is_pfnano = layout.collection and momenta.startswith("PFCands_")
    columns = [*mapping.columns, *([pfnano.IS_PARTIAL] if is_pfnano else []), *keep]

    def blocks() -> Iterator[tuple[Chunk, JetColumns, int, np.ndarray | None]]:
        """Columns with one row a jet. A file with one row an event also gives each jet's entry."""
        jet_columns = None
        first_row = first_entry = 0
        for chunk in read_columns(layout.store, columns):
            jet_columns = jet_columns or JetColumns.surveyed(layout, keep, chunk)
            entries = None
            if is_by_event(chunk[momenta]):
                events = len(chunk[momenta])
                chunk, entries = one_row_a_jet(path, chunk, momenta)
                entries, first_entry = entries + first_entry, first_entry + events
            if count := len(chunk[momenta]):
                yield chunk, jet_columns, first_row, entries
                first_row += count

    def converted(block: tuple[Chunk, JetColumns, int, np.ndarray | None]) -> Result:
        chunk, jet_columns, first_row, entries = block
        flat = Flattener.like(path, momenta, _momenta(chunk, mapping), first_row)
        by_role = {role: flat(column, chunk[column]) for role, column in mapping.particles.items()}
        jets = from_flat(
            path,
            flat.particles,
            **_particles(by_role, mapping),
            particle_features={n: flat(c, chunk[c]) for n, c in mapping.particle_features.items()},
            **jet_columns.of(chunk),
        )
        jets = replace(jets, origins=Origins.of_file(path, len(jets), first_row), formulas=formulas)
        if entries is not None and not mapping.event:
            jets = jets.grouped_by(entries)
        return finish(jets, (pfnano.partial_jets(chunk) if is_pfnano else []) + faults(jets, needs))

    return in_threads(converted, blocks())


def _momenta(chunk: Chunk, mapping: ColumnMap) -> list[Any]:
    """The momentum columns for `Flattener.like`, led by one that is zero only in the padding."""
    roles = next(roles for roles in MOMENTUM_SETS if mapping.particles.keys() >= set(roles))
    first, second, third = (chunk[mapping.particles[role]] for role in roles)
    is_padded = isinstance(first, np.ndarray) and first.dtype != object
    if roles[0] == "px" and is_padded and first.shape == np.shape(second):
        return [(first != 0) | (second != 0), first, second, third]
    return [first, second, third]


def _particles(by_role: Columns, mapping: ColumnMap) -> dict[str, Any]:
    """The per-particle arguments of `from_flat`."""
    momenta = {
        role: values if values.dtype.kind == "f" and values.itemsize > 2 else values.astype(float)
        for role, values in by_role.items()
        if role not in _IDENTITY_ROLES
    }
    columns = hadron_coordinates(momenta, GEV_IN_A_UNIT[mapping.unit.lower()])
    if "valid" in by_role:
        columns["pt_gev"] = np.where(by_role["valid"] == 0, 0, columns["pt_gev"])
    if "pdg_id" in by_role:
        columns["pdg_id"] = by_role["pdg_id"]
    if "charge" in by_role:
        columns["particle_type"] = types_from_flags(*(by_role[flag] for flag in TYPE_FLAGS))
    return columns
