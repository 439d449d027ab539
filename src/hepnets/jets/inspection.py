"""What `hepnets inspect` shows of a jet file."""

from collections import Counter
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from hepnets.core.files import PathLike
from hepnets.core.patterns import expand
from hepnets.data.rows import Columns, Fault
from hepnets.data.sources import no_rows
from hepnets.data.span import Span
from hepnets.errors import InputError
from hepnets.jets.features import observables
from hepnets.jets.jets import Jets
from hepnets.jets.particles import PARTICLE_TYPES
from hepnets.jets.readers.extraction import extract
from hepnets.jets.readers.guessing import likeliest, suggested_mapping
from hepnets.jets.readers.layouts import JetLayout, recognise
from hepnets.jets.readers.opening import UnknownLayout, open_tables
from hepnets.jets.readers.request import Request
from hepnets.reporting.content import Table, shares_table

_MOST_EVENTS_COUNTED = 1_000_000


def recognises(path: PathLike) -> bool:
    """Whether the file is in a jet layout that needs no mapping."""
    try:
        with open_tables(path) as tables:
            return any(recognise(table()) for table in tables.values())
    except InputError:
        return False


def describe(path: PathLike, **reading: Any) -> list[Table]:
    """The layout, counts, classes, ranges and bad values, under the options of `read`.

    For an unknown layout: its columns, and a mapping to start from.
    """
    request = Request(**{f.name: reading[f.name] for f in fields(Request) if f.name in reading})
    files, tally, last_layout = expand(path), _Tally(), None
    try:
        request.refuse_unused_options(files)
        for file in files:
            with request.open(file) as layout:
                for block in extract(layout, (), None, _with_quantities) if layout else ():
                    last_layout = layout
                    tally.add(*block)
    except UnknownLayout:
        return _unknown(files[0], request.tree)
    if last_layout is None:
        raise no_rows(files, Jets)
    ranges = [
        [name, *(f"{figure:.5g}" for figure in (span.least, span.mean, span.greatest))]
        for name, span in tally.ranges.items()
        if span.count
    ]
    bad = [
        (fault, f"{count:,}", tally.first_bad_rows[fault].removeprefix(f"{path}, row "))
        for fault, count in tally.bad.items()
    ]
    tables = [
        _facts(path, last_layout, tally),
        shares_table("Classes", ("class", "jets"), tally.classes, tally.jets),
        shares_table("Particle types", ("type", "particles"), tally.types, tally.particles),
        Table("Ranges", ("quantity", "least", "mean", "greatest"), ranges),
        Table("Bad values", ("fault", "jets", "first row"), bad or [("none", "0", "")]),
    ]
    return [table for table in tables if table.rows]


@dataclass
class _Tally:
    """Running counts and ranges over a file's blocks, in a bounded amount of memory."""

    jets: int = 0
    empty_jets: int = 0
    particles: int = 0
    features: tuple[str, ...] = ()
    events: set[int] = field(default_factory=set)
    classes: Counter[str] = field(default_factory=Counter)
    types: Counter[str] = field(default_factory=Counter)
    ranges: dict[str, Span] = field(default_factory=dict)
    bad: Counter[str] = field(default_factory=Counter)
    first_bad_rows: dict[str, str] = field(default_factory=dict)

    def add(self, jets: Jets, found: list[Fault], quantities: Columns) -> None:
        self.jets += len(jets)
        self.empty_jets += int(np.count_nonzero(jets.counts == 0))
        self.particles += len(jets.pt_gev)
        self.features = jets.feature_names
        if jets.groups is not None and len(self.events) <= _MOST_EVENTS_COUNTED:
            self.events.update(jets.groups.tolist())
        self.classes.update(_counts(jets.class_names, jets.labels))
        self.types.update(_counts(PARTICLE_TYPES, jets.particle_type))
        for name, values in quantities.items():
            self.ranges.setdefault(name, Span()).add(values)
        for fault, rows, _ in found:
            self.bad[fault] += len(rows)
            self.first_bad_rows.setdefault(fault, jets.origins.name(rows[0]))


def _unknown(path: PathLike, tree: str | None) -> list[Table]:
    with open_tables(path) as tables:
        # `None` names an HDF5 file as a whole, which includes all its groups.
        trees = [tree] if tree in tables else list(tables)
        store, types = likeliest([tables[name]() for name in trees])
        lines = suggested_mapping(store, types)
    facts = [("File", str(path)), ("Layout", f"unknown ({store.format})")]
    if store.tree:
        facts.append(("Trees", ", ".join(filter(None, tables))))
    return [
        Table("Jets", (), facts),
        Table("Columns", ("name", "type"), [(name, kind.text) for name, kind in types.items()]),
        Table("A mapping to start from", (), [(line,) for line in lines]),
    ]


def _facts(path: PathLike, layout: JetLayout, tally: _Tally) -> Table:
    mapping = layout.mapping
    events = f"{min(len(tally.events), _MOST_EVENTS_COUNTED):,}"
    events = f"over {events}" if len(tally.events) > _MOST_EVENTS_COUNTED else events
    truth = ", ".join(mapping.target or mapping.label)
    facts = {
        "File": str(path),
        "Layout": f"{layout.name} ({layout.store.format})",
        "Tree": layout.store.tree,
        "Jets": f"{tally.jets:,}",
        "Empty jets": f"{tally.empty_jets:,}" if tally.empty_jets else None,
        "Particles": f"{tally.particles:,}",
        "Events": f"{events}, by {mapping.event or 'entry'}" if tally.events else None,
        "Features": ", ".join(tally.features) or "momenta only",
        "Target" if mapping.target else "Label": truth or "none",
        "Weight": mapping.weight,
    }
    return Table("Jets", (), [(name, text) for name, text in facts.items() if text])


def _counts(names: tuple[str, ...], codes: np.ndarray | None) -> dict[str, int]:
    if codes is None:
        return {}
    counts = np.bincount(codes[codes >= 0], minlength=len(names))
    return dict(zip(names, counts.tolist(), strict=True))


def _with_quantities(jets: Jets, found: list[Fault]) -> tuple[Jets, list[Fault], Columns]:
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
    return jets, found, quantities
