"""What `hepnets inspect` shows of a jet file."""

from collections.abc import Iterator
from dataclasses import fields
from typing import Any

import numpy as np

from hepnets.errors import InputError
from hepnets.files import PathLike
from hepnets.jets.faults import faults
from hepnets.jets.features import observables
from hepnets.jets.jets import Jets
from hepnets.jets.particles import PARTICLE_TYPES
from hepnets.jets.readers.columns import open_store
from hepnets.jets.readers.extraction import extract
from hepnets.jets.readers.layouts import Layout, recognise
from hepnets.jets.readers.request import Request, UnknownLayout
from hepnets.jets.readers.suggestion import column_types, suggested_mapping
from hepnets.reporting.content import Table
from hepnets.training.protocols import Columns


def recognises(path: PathLike) -> bool:
    """Whether the file is in a jet layout that needs no mapping."""
    try:
        with open_store(path) as store:
            return recognise(store) is not None
    except InputError:
        return False


def describe(path: PathLike, **reading: Any) -> list[Table]:
    """The layout, counts, classes, ranges and bad values, under the options of `read`.

    For an unknown layout: its columns, and a mapping to start from.
    """
    options = {
        entry.name: reading[entry.name] for entry in fields(Request) if entry.name in reading
    }
    try:
        with Request(**options).open(path) as layout:
            jets = Jets.concatenate(list(extract(layout, (), lambda jets: jets)))
    except UnknownLayout:
        return _unknown(path)
    tables = [_facts(layout, jets), _classes(jets), _types(jets), _ranges(jets), _faults(jets)]
    return [table for table in tables if table.rows]


def _unknown(path: PathLike) -> list[Table]:
    with open_store(path) as store:
        types = column_types(store)
        lines = suggested_mapping(store, types)
    facts = [("File", str(path)), ("Layout", f"unknown ({store.format})")]
    if store.tree:
        facts.append(("Trees", ", ".join([store.tree, *store.other_trees])))
    return [
        Table("Jets", (), facts),
        Table("Columns", ("name", "type"), [(name, kind.text) for name, kind in types.items()]),
        Table("A mapping to start from", (), [(line,) for line in lines]),
    ]


def _facts(layout: Layout, jets: Jets) -> Table:
    mapping = layout.mapping
    events = None if jets.groups is None else f"{len(np.unique(jets.groups)):,}"
    facts = {
        "File": layout.store.path,
        "Layout": f"{layout.name} ({layout.store.format})",
        "Jets": f"{len(jets):,}",
        "Empty jets": f"{empty:,}" if (empty := np.count_nonzero(jets.counts == 0)) else None,
        "Particles": f"{len(jets.pt_gev):,}",
        "Events": events and f"{events}, by {mapping.event or 'entry'}",
        "Features": ", ".join(jets.feature_names) or "momenta only",
        "Target" if mapping.target else "Label": ", ".join(mapping.target or mapping.label)
        or "none",
        "Weight": mapping.weight,
    }
    return Table("Jets", (), [(name, text) for name, text in facts.items() if text])


def _shares(names: tuple[str, ...], codes: np.ndarray | None) -> list[tuple[str, str, str]]:
    if codes is None:
        return []
    counts = np.bincount(codes[codes >= 0], minlength=len(names))
    return [(n, f"{c:,}", f"{c / len(codes):.1%}") for n, c in zip(names, counts, strict=True) if c]


def _classes(jets: Jets) -> Table:
    return Table("Classes", ("class", "jets", "share"), _shares(jets.class_names, jets.labels))


def _types(jets: Jets) -> Table:
    rows = _shares(PARTICLE_TYPES, jets.particle_type)
    return Table("Particle types", ("type", "particles", "share"), rows)


def _ranges(jets: Jets) -> Table:
    def rows(quantities: Columns) -> Iterator[list[str]]:
        for name, values in quantities.items():
            if len(finite := values[np.isfinite(values)]):
                figures = (finite.min(), finite.mean(dtype=np.float64), finite.max())
                yield [name, *(f"{figure:.5g}" for figure in figures)]

    with np.errstate(all="ignore"):
        shapes = observables(jets, ("pt_gev", "mass_gev"))
    quantities = {
        "particles in a jet": jets.counts,
        "jet pT [GeV]": shapes["pt_gev"],
        "jet mass [GeV]": shapes["mass_gev"],
        "particle pT [GeV]": jets.pt_gev,
        "particle rapidity": jets.rapidity,
        "particle φ": jets.phi,
        **jets.particle_features,
        **jets.jet_features,
        **jets.targets,
        **({} if jets.weights is None else {"weight": jets.weights}),
    }
    return Table("Ranges", ("quantity", "least", "mean", "greatest"), list(rows(quantities)))


def _faults(jets: Jets) -> Table:
    rows = [(fault, f"{len(bad):,}", str(bad[0])) for fault, bad in faults(jets)]
    return Table("Bad values", ("fault", "jets", "first row"), rows or [("none", "0", "")])
