"""From a file's columns, through a mapping, to blocks of `Jets`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from hepnets.core.threads import Result, in_threads
from hepnets.data.origins import Origins
from hepnets.data.rows import Columns, Fault
from hepnets.jets.assembly import Flattener, from_flat
from hepnets.jets.jets import Jets
from hepnets.jets.particles import types_from_flags
from hepnets.jets.readers import pfnano
from hepnets.jets.readers.columns import read_columns
from hepnets.jets.readers.formulas import formulas_of
from hepnets.jets.readers.jet_columns import JetColumns, is_by_event, one_row_a_jet
from hepnets.jets.readers.layouts import Layout
from hepnets.jets.readers.mapping import GEV_IN_A_UNIT, MOMENTUM_SETS, TYPE_FLAGS, Mapping
from hepnets.jets.readers.momenta import hadron_coordinates
from hepnets.jets.readers.stores import Chunk

_IDENTITY_ROLES = ("pdg_id", "valid", *TYPE_FLAGS)


class _Rows(NamedTuple):
    """Consecutive jets as the file has them."""

    chunk: Chunk
    first_row: int
    entries: np.ndarray | None  # of each jet, in a table of events
    jet_columns: JetColumns


def extract(
    layout: Layout, keep: Sequence[str], finish: Callable[[Jets, list[Fault]], Result]
) -> Iterator[Result]:
    """`finish` of each block of the file's jets, which are in order and not yet validated.

    It also gets the faults that only the file's other columns show.
    """
    formulas = formulas_of(layout)

    def finished(rows: _Rows) -> Result:
        jets = replace(_jets(layout, *rows), formulas=formulas)
        return finish(jets, pfnano.partial_jets(rows.chunk) if layout.checked_columns else [])

    return in_threads(finished, _rows(layout, keep))


def _rows(layout: Layout, keep: Sequence[str]) -> Iterator[_Rows]:
    momenta = layout.mapping.first_momentum
    jet_columns = None
    first_row = first_entry = 0
    for chunk in read_columns(
        layout.store, [*layout.mapping.columns, *layout.checked_columns, *keep]
    ):
        jet_columns = jet_columns or JetColumns.surveyed(layout, keep, chunk)
        entries = None
        if is_by_event(chunk[momenta]):
            events = len(chunk[momenta])
            chunk, entries = one_row_a_jet(layout.store.path, chunk, momenta)
            entries, first_entry = entries + first_entry, first_entry + events
        if count := len(chunk[momenta]):
            yield _Rows(chunk, first_row, entries, jet_columns)
            first_row += count


def _jets(
    layout: Layout, chunk: Chunk, first_row: int, entries: np.ndarray | None, of_jets: JetColumns
) -> Jets:
    path, mapping = layout.store.path, layout.mapping
    flat = Flattener.like(path, mapping.first_momentum, _momenta(chunk, mapping), first_row)
    particles = {role: flat(column, chunk[column]) for role, column in mapping.particles.items()}
    jets = from_flat(
        path,
        flat.particles,
        **_particles(particles, mapping),
        particle_features={n: flat(c, chunk[c]) for n, c in mapping.particle_features.items()},
        **of_jets.of(chunk),
    )
    jets = replace(jets, origins=Origins.of_file(path, len(jets), first_row))
    return jets if entries is None or mapping.event else jets.grouped_by(entries)


def _momenta(chunk: Chunk, mapping: Mapping) -> list[Any]:
    """The components. If they are padded, the first is zero in the padding alone."""
    roles = next(roles for roles in MOMENTUM_SETS if mapping.particles.keys() >= set(roles))
    first, second, third = (chunk[mapping.particles[role]] for role in roles)
    is_padded = isinstance(first, np.ndarray) and first.dtype != object
    if roles[0] == "px" and is_padded and first.shape == np.shape(second):
        return [(first != 0) | (second != 0), first, second, third]
    return [first, second, third]


def _particles(by_role: Columns, mapping: Mapping) -> dict[str, Any]:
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
