"""CMS NanoAOD v15 and PFNano: a table of indices joins each event's particles to its jets."""

import re
from typing import Any

import numpy as np

from hepnets.data.ragged import row_sums
from hepnets.errors import InputError
from hepnets.jets.particles import TRACK_FEATURES
from hepnets.jets.readers.column_map import ColumnMap
from hepnets.jets.readers.jet_layout import JetLayout
from hepnets.jets.readers.joins import (
    COVERAGE,
    Derived,
    Events,
    Link,
    by_index,
    joined,
    with_columns,
)
from hepnets.jets.readers.stores import ColumnStore

# By the name of the particles' collection: the format, and the index that points into them.
_FORMATS = {"PFCand": ("NanoAOD", "pfCandIdx"), "PFCands": ("PFNano", "pFCandsIdx")}
_USUAL_JETS = ("FatJet", "Jet")
_TRACK_COLUMNS = ("d0", "d0Err", "dz", "dzErr")
# Not a vertex's own pT, from which a classifier would learn its samples' spectra.
_VERTEX_COLUMNS = (
    *("ptrel", "enration", "deltaR", "mass", "ntracks", "normchi2"),
    *("dxy", "dxysig", "d3d", "d3dsig", "costhetasvpv"),
)
_VERTEX_LENGTHS = ("dxy", "d3d")
_MM_IN_A_CM = 10
# The forward calorimeter's deposits have the codes 1 and 2, which elsewhere mean quarks.
_FORWARD_CODES = {1: 130, 2: 22}
# A whole jet's constituents sum to its raw pT within 0.3%. Corrections raise the pT by up to 50%.
_LEAST_SHARE_OF_RAW_PT, _LEAST_SHARE_OF_PT = 0.97, 0.6

_Conversions = dict[str, tuple[str, str]]


def layout(store: ColumnStore, collection: str | None) -> JetLayout | None:
    tables = (re.fullmatch(r"(\w+)(PFCands?)_jetIdx", name) for name in sorted(store.names))
    found = {table[1]: table[2] for table in tables if table}
    # A file that was written again may count each column's entries in "n" and its name.
    found = {jets: own for jets, own in found.items() if not (jets[0] == "n" and jets[1:] in found)}
    if not found:
        return None
    choices = list(dict.fromkeys([*filter(found.__contains__, _USUAL_JETS), *found]))
    if collection not in (None, *choices):
        raise InputError(
            f"{store.path}: has constituents for {' and '.join(choices)}, not for {collection!r}"
        )
    jets = collection or choices[0]
    own, (name, index) = found[jets], _FORMATS[found[jets]]
    link = by_index(f"{jets}_pt", f"{jets}{own}_jetIdx", (f"{jets}{own}_{index}", f"{own}_pt"))
    particles, of_particles = _particles(store, own, link)
    vertices, of_vertices = _vertices(store, jets)
    derived = particles | vertices | {COVERAGE: _coverage(store, jets, own, link)}

    def present(prefix: str, ends: dict[str, str]) -> dict[str, str]:
        return {key: column for key, end in ends.items() if (column := prefix + end) in derived}

    momenta = {role: f"{own}_{role}" for role in ("pt", "eta", "phi", "mass")}
    tracks = dict(zip(TRACK_FEATURES, _TRACK_COLUMNS, strict=True))
    mapping = ColumnMap(
        momenta | present(f"{own}_", {"pdg_id": "pdgId"}),
        present(f"{own}_", tracks | {"puppi_weight": "puppiWeight"}),
        collection_features=present(f"{jets}SVs_", {f"SV.{end}": end for end in _VERTEX_COLUMNS}),
    )
    return JetLayout(
        f"CMS {name}, {jets}",
        with_columns(store, derived, unlisted=[COVERAGE]),
        mapping,
        collection=jets,
        collections=tuple(choices),
        constituents=f"{own}_",
        conversions=of_particles | of_vertices,
        weight_sums={"genWeight": "/Runs/genEventSumw"},
    )


def _particles(store: ColumnStore, own: str, link: Link) -> tuple[dict[str, Derived], _Conversions]:
    """Every column of the particles by jet, and formulas for those that change on the way."""
    columns = {name: joined(link, name) for name in store.names if name.startswith(f"{own}_")}
    conversions: _Conversions = {}
    if (codes := f"{own}_pdgId") in columns:
        columns[codes] = joined(link, codes, _usual_codes)
        conversions[codes] = "", f"{_FORWARD_CODES}.get({codes}, {codes})"
    errors = [name for name in [f"{own}_d0Err"] if name in columns]
    for name in columns.keys() & {f"{own}_{end}" for end in _TRACK_COLUMNS}:
        columns[name] = joined(link, name, _in_mm, *errors)
        no_track = "".join(f" if {error} >= 0 else 0" for error in errors)
        conversions[name] = "mm", f"{_MM_IN_A_CM} * {name}{no_track}"
    return columns, conversions


def _vertices(store: ColumnStore, jets: str) -> tuple[dict[str, Derived], _Conversions]:
    prefix = f"{jets}SVs_"
    if (index := f"{prefix}jetIdx") not in store.names:
        return {}, {}
    link = by_index(f"{jets}_pt", index)
    lengths = [prefix + end for end in _VERTEX_LENGTHS]
    names = [name for name in store.names if name.startswith(prefix) and name != index]
    columns = {name: joined(link, name, _in_mm if name in lengths else None) for name in names}
    return columns, {name: ("mm", f"{_MM_IN_A_CM} * {name}") for name in lengths}


def _coverage(store: ColumnStore, jets: str, own: str, link: Link) -> Derived:
    """A jet lacks constituents if they fall short of its count of them, or of its pT."""
    raw_factor, count = f"{jets}_rawFactor", f"{jets}_nConstituents"

    def make(events: Events) -> Any:
        members, share = events.members(link), _LEAST_SHARE_OF_PT
        if raw_factor in store.names:
            share = _LEAST_SHARE_OF_RAW_PT * (1 - events.flat(raw_factor))
        stored_pt = row_sums(events.flat(f"{own}_pt")[members.places], members.offsets)
        are_few = count in store.names and members.counts < events.flat(count)
        return members.coverage(are_few | (stored_pt < share * events.flat(f"{jets}_pt")))

    return Derived([*link.needs, *filter(store.has, (raw_factor, count))], make)


def _usual_codes(codes: np.ndarray) -> np.ndarray:
    for forward, usual in _FORWARD_CODES.items():
        codes[codes == forward] = usual
    return codes


def _in_mm(length_cm: np.ndarray, track_error: np.ndarray | float = 0) -> np.ndarray:
    """As in JetClass, with 0 for no track. That has a negative error here."""
    return np.where(track_error < 0, 0, _MM_IN_A_CM * length_cm)
