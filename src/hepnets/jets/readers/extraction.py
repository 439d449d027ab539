"""Turning a file's columns into blocks of `Jets`, as its mapping says."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hepnets.core.threads import Result, in_threads
from hepnets.data.rows import Columns, Fault, Origins
from hepnets.data.sources import Screened
from hepnets.jets.assembly import Flattener, is_padded
from hepnets.jets.events import is_by_event, one_row_a_jet
from hepnets.jets.faults import faults
from hepnets.jets.further_collections import flat_collections
from hepnets.jets.jets import Jets, from_flat
from hepnets.jets.particles import TYPE_FLAGS, types_from_flags
from hepnets.jets.readers.column_map import MOMENTUM_SETS, ColumnMap
from hepnets.jets.readers.formulas import formulas_of
from hepnets.jets.readers.jet_layout import JetLayout
from hepnets.jets.readers.joins import COVERAGE, NOTHING, PART
from hepnets.jets.readers.momenta import hadron_coordinates
from hepnets.jets.readers.stores import Chunk
from hepnets.jets.readers.survey import Survey, label_values, one_value_a_jet, survey_of

HAS_CONSTITUENTS = "has stored constituents"  # in a cut flow
_IDENTITY_ROLES = ("pdg_id", "valid", *TYPE_FLAGS)


def extract(
    layout: JetLayout,
    keep: Sequence[str],
    needs: Collection[str] | None,
    finish: Callable[[Screened[Jets]], Result],
) -> Iterator[Result]:
    """Yield `finish(block)` for each block of the file, in order. It runs in threads."""
    path, mapping, formulas = layout.store.path, layout.mapping, formulas_of(layout)
    momenta = mapping.first_momentum
    is_joined = bool(layout.constituents and momenta.startswith(layout.constituents))
    columns = [*mapping.columns, *[COVERAGE] * is_joined, *keep]

    def blocks() -> Iterator[tuple[Chunk, Survey, int, np.ndarray | None]]:
        """Columns with one row a jet. A file with one row an event also gives each jet's entry."""
        survey = None
        first_row = first_entry = 0
        for chunk in layout.store.read(columns):
            survey = survey or survey_of(layout, keep, chunk)
            entries = None
            if is_by_event(chunk[momenta]):
                events = len(chunk[momenta])
                chunk, entries = one_row_a_jet(path, chunk, momenta)
                entries, first_entry = entries + first_entry, first_entry + events
            if count := len(chunk[momenta]):
                yield chunk, survey, first_row, entries
                first_row += count

    def converted(block: tuple[Chunk, Survey, int, np.ndarray | None]) -> Result:
        chunk, survey, first_row, entries = block

        def per_jet(column: str) -> np.ndarray:
            return one_value_a_jet(path, column, chunk[column])

        flat = Flattener.like(path, momenta, _momenta(chunk, mapping), first_row)
        by_role = {role: flat(column, chunk[column]) for role, column in mapping.particles.items()}
        further = {name: chunk[column] for name, column in mapping.collection_features.items()}
        valid = {name: chunk[column] for name, column in mapping.valid_columns.items()}
        jets = from_flat(
            path,
            flat.particles,
            **_particles(by_role, mapping),
            particle_features={n: flat(c, chunk[c]) for n, c in mapping.particle_features.items()},
            **flat_collections(path, further, valid, first_row),
            jet_features={name: per_jet(c) for name, c in mapping.jet_features.items()},
            labels=label_values(path, {column: per_jet(column) for column in mapping.label}),
            class_names=survey.class_names,
            targets={column: per_jet(column) for column in mapping.target},
            weights=per_jet(mapping.weight) if mapping.weight else None,
            groups=per_jet(mapping.event) if mapping.event else None,
            kept={name: per_jet(name).astype(kind) for name, kind in survey.kept_types.items()},
        )
        jets = replace(jets, origins=Origins.of_file(path, len(jets), first_row), formulas=formulas)
        jets = _scaled(jets, mapping.scales)
        if entries is not None and not mapping.event:
            jets = jets.grouped_by(entries)
        partial, empty = _incomplete(per_jet(COVERAGE)) if is_joined else ([], [])
        screened = Screened(jets, partial + faults(jets, needs), empty, entries)
        return finish(screened.without_unused_faults())

    return in_threads(converted, blocks())


def _incomplete(coverage: np.ndarray) -> tuple[list[Fault], list[Fault]]:
    """A jet with some of its constituents is a bad row. One with none is left out."""
    partial = np.flatnonzero(coverage == PART)
    cause = (
        "the file has only part of the jet's constituents (it may have been made for another "
        "--collection)"
    )
    empty = Fault(HAS_CONSTITUENTS, np.flatnonzero(coverage == NOTHING))
    return [Fault(cause, partial)] if len(partial) else [], [empty]


@np.errstate(over="ignore")  # `faults` names the row
def _scaled(jets: Jets, scales: dict[str, float]) -> Jets:
    def scaled(features: Columns) -> Columns:
        return features | {name: features[name] * scales[name] for name in scales.keys() & features}

    return replace(
        jets,
        particle_features=scaled(jets.particle_features),
        collection_features=scaled(jets.collection_features),
        jet_features=scaled(jets.jet_features),
    )


def _momenta(chunk: Chunk, mapping: ColumnMap) -> list[Any]:
    """The momentum columns for `Flattener.like`, led by one that is zero only in the padding."""
    roles = next(roles for roles in MOMENTUM_SETS if mapping.particles.keys() >= set(roles))
    first, second, third = (chunk[mapping.particles[role]] for role in roles)
    if roles[0] == "px" and is_padded(first) and first.shape == np.shape(second):
        return [(first != 0) | (second != 0), first, second, third]
    return [first, second, third]


def _particles(by_role: Columns, mapping: ColumnMap) -> dict[str, Any]:
    """The per-particle arguments of `from_flat`."""
    momenta = {
        role: values if values.dtype.kind == "f" and values.itemsize > 2 else values.astype(float)
        for role, values in by_role.items()
        if role not in _IDENTITY_ROLES
    }
    columns = hadron_coordinates(momenta, mapping.gev_in_a_unit)
    if "valid" in by_role:
        columns["pt_gev"] = np.where(by_role["valid"] == 0, 0, columns["pt_gev"])
    if "pdg_id" in by_role:
        columns["pdg_id"] = by_role["pdg_id"]
    if "charge" in by_role:
        columns["particle_type"] = types_from_flags(by_role)
    return columns
