"""What `hepnets inspect` shows of a jet file."""

from collections import Counter
from dataclasses import dataclass, field, fields, replace
from textwrap import wrap
from typing import Any

import numpy as np

from hepnets.core.files import PathLike
from hepnets.core.patterns import expand
from hepnets.core.threads import in_threads
from hepnets.core.urls import without_secrets
from hepnets.data.cut_flow import READ, cut_flow, row_counts
from hepnets.data.rows import Columns
from hepnets.data.sources import Screened, no_rows
from hepnets.data.span import Span
from hepnets.errors import InputError
from hepnets.jets.features import observables
from hepnets.jets.jets import Jets
from hepnets.jets.particles import PARTICLE_TYPES
from hepnets.jets.readers.delphes import NoCollectionChosen, jet_collections
from hepnets.jets.readers.files import files_of
from hepnets.jets.readers.jet_layout import JetLayout
from hepnets.jets.readers.layouts import recognise
from hepnets.jets.readers.listing import columns_fact, matching_columns, unknown_layout
from hepnets.jets.readers.opening import UnknownLayout, open_tables
from hepnets.jets.readers.request import Request
from hepnets.reporting.content import Table, shares_table

_MOST_EVENTS_COUNTED = 1_000_000
_MOST_CLASSES_SHOWN = 20
_FACT_WIDTH = 80


def recognises(path: PathLike) -> bool:
    """Whether the file is in a jet layout that needs no mapping."""
    try:
        with open_tables(path) as tables:
            stores = (table() for table in tables.values())
            return any(jet_collections(store) or recognise(store) for store in stores)
    except InputError:
        return False


def describe(path: PathLike, **reading: Any) -> list[Table]:
    """The layout, counts, classes, ranges and bad values, under the options of `read`.

    For an unknown layout: its columns, and a mapping to start from. With `columns`, a pattern such
    as "FatJet_*": just the columns that match it.
    """
    request = Request(**{f.name: reading[f.name] for f in fields(Request) if f.name in reading})
    files, tally, last_layout = expand(path), _Tally(), None
    file, shown = files[0], without_secrets(str(path))
    if pattern := reading.get("columns"):
        return [matching_columns(files[0], request, pattern)]
    try:
        request.refuse_unused_options(files)
        for one in files_of(files, replace(request, max_particles=None)):
            with request.open(file := one.path) as layout:
                for block in in_threads(_with_quantities, one.blocks(in_memory=False)):
                    last_layout = layout
                    tally.add(*block)
    except UnknownLayout:
        return unknown_layout(file, request.tree)
    except NoCollectionChosen as error:
        facts = [("File", file), ("Layout", "Delphes (ROOT)"), ("Jets", ", ".join(error.choices))]
        return [Table("Jets", (), facts, ["Choose the jets with --collection."])]
    if last_layout is None:
        raise no_rows(files, Jets)
    ranges = [
        [name, *(f"{figure:.5g}" for figure in (span.least, span.mean, span.greatest))]
        for name, span in tally.ranges.items()
        if span.count
    ]
    bad = [
        (fault, f"{count:,}", tally.first_bad_rows[fault].removeprefix(f"{shown}, row "))
        for fault, count in tally.bad.items()
    ]
    tables = [
        _facts(shown, last_layout, tally),
        _classes(tally),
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
    left_out: Counter[str] = field(default_factory=Counter)
    particles: int = 0
    features: tuple[str, ...] = ()
    events: set[int] = field(default_factory=set)
    classes: Counter[str] = field(default_factory=Counter)
    types: Counter[str] = field(default_factory=Counter)
    ranges: dict[str, Span] = field(default_factory=dict)
    bad: Counter[str] = field(default_factory=Counter)
    first_bad_rows: dict[str, str] = field(default_factory=dict)

    def add(self, block: Screened[Jets], quantities: Columns) -> None:
        jets = _used(block)
        self.jets += len(block.rows)
        self.left_out.update(row_counts(cut_flow(block.rows, block.left_out)))
        del self.left_out[READ]
        self.empty_jets += int(np.count_nonzero(jets.counts == 0))
        self.particles += len(jets.pt_gev)
        self.features = jets.feature_names
        if jets.groups is not None and len(self.events) <= _MOST_EVENTS_COUNTED:
            self.events.update(jets.groups.tolist())
        self.classes.update(_counts(jets.class_names, jets.labels))
        self.types.update(_counts(PARTICLE_TYPES, jets.particle_type))
        for name, values in quantities.items():
            self.ranges.setdefault(name, Span()).add(values)
        for fault, rows, _ in block.faults:
            self.bad[fault] += len(rows)
            self.first_bad_rows.setdefault(fault, block.rows.origins.name(rows[0]))


def _classes(tally: _Tally) -> Table:
    counts = +tally.classes
    if len(counts) > _MOST_CLASSES_SHOWN:
        commonest = Counter(dict(counts.most_common(_MOST_CLASSES_SHOWN - 1)))
        others = counts - commonest
        counts = commonest + Counter({f"{len(others)} others": others.total()})
    return shares_table("Classes", ("class", "jets"), counts, tally.jets - tally.left_out.total())


def _facts(path: str, layout: JetLayout, tally: _Tally) -> Table:
    mapping = layout.mapping
    events = f"{min(len(tally.events), _MOST_EVENTS_COUNTED):,}"
    events = f"over {events}" if len(tally.events) > _MOST_EVENTS_COUNTED else events
    truth = ", ".join(mapping.target or mapping.label)
    facts = {
        "File": path,
        "Layout": f"{layout.name} ({layout.store.format})",
        "Tree": layout.store.tree,
        "Collections": ", ".join(layout.collections) if len(layout.collections) > 1 else None,
        "Columns": columns_fact(layout.store),
        "Jets": f"{tally.jets:,}",
        "Left out": "; ".join(f"{n:,} fail '{cut}'" for cut, n in tally.left_out.items() if n),
        "Empty jets": f"{tally.empty_jets:,}" if tally.empty_jets else None,
        "Particles": f"{tally.particles:,}",
        "Events": f"{events}, by {mapping.event or 'entry'}" if tally.events else None,
        "Features": ", ".join(tally.features) or "momenta only",
        "Target" if mapping.target else "Label": truth or "none",
        "Weight": mapping.weight,
    }
    rows = [
        ("" if index else name, line)
        for name, text in facts.items()
        for index, line in enumerate(
            wrap(text or "", _FACT_WIDTH, break_long_words=False, break_on_hyphens=False)
        )
    ]
    return Table("Jets", (), rows)


def _counts(names: tuple[str, ...], codes: np.ndarray | None) -> dict[str, int]:
    if codes is None:
        return {}
    counts = np.bincount(codes[codes >= 0], minlength=len(names))
    return dict(zip(names, counts.tolist(), strict=True))


def _used(block: Screened[Jets]) -> Jets:
    return block._replace(faults=()).good_rows


def _with_quantities(block: Screened[Jets]) -> tuple[Screened[Jets], Columns]:
    jets = _used(block)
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
        **{f"{name} in a jet": np.diff(own) for name, own in jets.collection_offsets.items()},
        **jets.collection_features,
        **jets.jet_features,
        **jets.targets,
        **({} if jets.weights is None else {"weight": jets.weights}),
    }
    return block, quantities
