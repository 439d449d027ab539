"""From a file's columns, through a mapping, to `Jets`."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hepnets.errors import InputError
from hepnets.jets.assembly import Flattener, from_flat
from hepnets.jets.jets import Columns, Jets
from hepnets.jets.particles import types_from_flags
from hepnets.jets.readers.columns import as_numpy, read_columns
from hepnets.jets.readers.layouts import Layout
from hepnets.jets.readers.mapping import GEV_IN_A_UNIT, TYPE_FLAGS, Mapping
from hepnets.jets.readers.momenta import hadron_coordinates
from hepnets.jets.readers.stores import Chunk

_IDENTITY_ROLES = ("pdg_id", "valid", *TYPE_FLAGS)


def extract(layout: Layout, keep: Sequence[str]) -> Jets:
    """All the file's jets in order, not yet validated."""
    path, mapping = layout.store.path, layout.mapping
    singles = [column for column in (mapping.weight, mapping.event) if column]
    of_jets = [*mapping.jet_features.values(), *mapping.label, *mapping.target, *singles, *keep]
    of_particles = [*mapping.particles.values(), *mapping.particle_features.values()]
    first = mapping.particles.get("pt") or mapping.particles["px"]

    particles: list[Columns] = []
    features: list[Columns] = []
    per_jet: list[Columns] = []
    counts: list[np.ndarray] = []
    entries = None
    for chunk in read_columns(layout.store, [*of_particles, *of_jets]):
        if chunk[first].ndim == 3 and not isinstance(chunk[first], np.ndarray):
            chunk, entries = _one_row_a_jet(path, chunk, first)  # such files come as one chunk
        flat = Flattener.like(path, first, _occupied(chunk, mapping), sum(map(len, counts)))
        counts.append(flat.counts)
        particles.append(
            _particles({r: flat(c, chunk[c]) for r, c in mapping.particles.items()}, mapping)
        )
        features.append({name: flat(c, chunk[c]) for name, c in mapping.particle_features.items()})
        per_jet.append({column: _per_jet(path, column, chunk[column]) for column in of_jets})

    columns = _concatenated(per_jet)
    labels = _labels(path, [columns[column] for column in mapping.label], mapping)
    names = mapping.class_names or (mapping.label if len(mapping.label) > 1 else ())
    if not names and labels is not None and labels.ndim == 1 and np.isin(labels, (0, 1)).all():
        names = layout.binary_names
    flat_columns: dict[str, Any] = _concatenated(particles)
    jets = from_flat(
        path,
        np.concatenate(counts),
        **flat_columns,
        particle_features=_concatenated(features),
        jet_features={name: columns[column] for name, column in mapping.jet_features.items()},
        labels=labels,
        class_names=names,
        targets={column: columns[column] for column in mapping.target},
        weights=columns[mapping.weight] if mapping.weight else None,
        groups=columns[mapping.event] if mapping.event else None,
        kept={column: columns[column] for column in keep},
    )
    return jets if entries is None or mapping.event else numbered_as_events(jets, entries)


def numbered_as_events(jets: Jets, entries: np.ndarray) -> Jets:
    """Group one file's jets by `entries`, with numbers that other files will not repeat."""
    return replace(jets, groups=(zlib.crc32(jets.pt_gev.data) << 31) + entries)


def _one_row_a_jet(path: str, events: Chunk, first: str) -> tuple[Chunk, np.ndarray]:
    """Spread a table of events over their jets. Also gives the entry that each jet came from."""
    import awkward as ak

    jets_in_event = ak.to_numpy(ak.fill_none(ak.num(events[first]), 0))
    entries = np.repeat(np.arange(len(jets_in_event)), jets_in_event)
    jets = {}
    for name, array in events.items():
        if array.ndim > 1 and not ak.all(ak.num(array) == jets_in_event):
            raise InputError(f"{path}: {name} has neither one value an event nor one a jet")
        jets[name] = ak.flatten(array) if array.ndim > 1 else array[entries]
    return jets, entries


def _occupied(chunk: Chunk, mapping: Mapping) -> Any:
    """An array laid out like the particles that, if padded, is zero in the padding."""
    if "pt" in mapping.particles:
        return chunk[mapping.particles["pt"]]
    px, py = chunk[mapping.particles["px"]], chunk[mapping.particles["py"]]
    padded = isinstance(px, np.ndarray) and px.dtype != object and px.shape == np.shape(py)
    return np.logical_or(px, py) if padded else px


def _particles(by_role: Columns, mapping: Mapping) -> Columns:
    """The per-particle arguments of `from_flat`."""
    momenta = {
        role: values if values.dtype.kind == "f" and values.itemsize > 2 else values.astype(float)
        for role, values in by_role.items()
        if role not in _IDENTITY_ROLES
    }
    columns = hadron_coordinates(momenta, GEV_IN_A_UNIT[mapping.unit.lower()])
    columns = {name: values.astype(np.float32, copy=False) for name, values in columns.items()}
    if "valid" in by_role:
        columns["pt_gev"][by_role["valid"] == 0] = 0
    if "pdg_id" in by_role:
        columns["pdg_id"] = by_role["pdg_id"]
    if "charge" in by_role:
        columns["particle_type"] = types_from_flags(*(by_role[flag] for flag in TYPE_FLAGS))
    return columns


def _per_jet(path: str, name: str, array: Any) -> np.ndarray:
    try:
        return as_numpy(array).copy()  # a view would hold on to the whole padded chunk
    except ValueError as error:
        raise InputError(f"{path}: {name} must have one value a jet, not a list") from error


def _labels(path: str, columns: list[np.ndarray], mapping: Mapping) -> np.ndarray | None:
    if len(columns) <= 1:
        return columns[0] if columns else None
    if any(column.dtype.kind not in "biuf" for column in columns):
        raise InputError(f"{path}: the one-hot labels {', '.join(mapping.label)} must be numbers")
    return np.column_stack(columns)


def _concatenated(chunks: list[Columns]) -> Columns:
    if len(chunks) == 1:
        return chunks[0]
    return {name: np.concatenate([chunk.pop(name) for chunk in chunks]) for name in list(chunks[0])}
