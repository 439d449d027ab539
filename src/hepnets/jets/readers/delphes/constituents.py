"""Delphes's tracks, towers and particles as one set of columns: `Constituents.PT` and so on."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hepnets.jets.readers.joins import Derived, Events, Link
from hepnets.jets.readers.stores import ColumnStore

PREFIX = "Constituents."
TRACK_COLUMNS = ("D0", "ErrorD0", "DZ", "ErrorDZ")  # in mm
GENERATED, _TOWER = "generated particle", "tower"

# Each class of object is known by some of its members.
_MEMBERS = {
    GENERATED: ("PT", "PID", "Status"),
    "track or particle-flow candidate": ("PT", "PID"),
    _TOWER: ("ET", "Eem", "Ehad"),
}
_PHOTON, _NEUTRAL_HADRON = 22, 130
_VERTEX_Z = "Vertex.Z"


def kind_of(store: ColumnStore, holder: str) -> str | None:
    """The class of its objects, or None if no jet can be made of this collection."""
    kinds = (k for k, own in _MEMBERS.items() if all(store.has(f"{holder}.{m}") for m in own))
    return next(kinds, None) if store.has(f"{holder}.fUniqueID") else None


def constituent_columns(
    store: ColumnStore, holders: Sequence[str], link: Link
) -> tuple[dict[str, Derived], dict[str, tuple[str, str]]]:
    """Every member of the `holders` by jet, 0 where one lacks it, and formulas for what changes."""
    towers = [holder for holder in holders if kind_of(store, holder) == _TOWER]

    def as_stored(holder: str, member: str) -> Derived:
        name = f"{holder}.{'ET' if member == 'PT' and holder in towers else member}"
        if store.has(name):
            return Derived([name], lambda events: events.flat(name))
        return Derived([], lambda events: np.zeros_like(events.flat(f"{holder}.fUniqueID"), "i1"))

    def by_jet(of_holder: Callable[[str, str], Derived], member: str) -> Derived:
        parts = [of_holder(holder, member) for holder in holders]

        def make(events: Events) -> Any:
            members, values = events.members(link), [part.make(events) for part in parts]
            flat = np.concatenate(values) if len(values) > 1 else values[0]
            return members.per_object(flat[members.places])

        return Derived([*link.needs, *(need for part in parts for need in part.needs)], make)

    def from_vertex(holder: str, member: str) -> Derived:
        return _dz(holder) if store.has(f"{holder}.DZ") else as_stored(holder, member)

    owned = (name.partition(".") for name in store.names)
    members = dict.fromkeys(["PT", *(member for owner, _, member in owned if owner in holders)])
    columns = {PREFIX + member: by_jet(as_stored, member) for member in members}
    formulas = {PREFIX + member: ("mm", PREFIX + member) for member in TRACK_COLUMNS}
    pt, pid, dz = (PREFIX + member for member in ("PT", "PID", "DZ"))
    if pid in columns:  # towers alone have no types, as they hold the charged particles too
        columns[pid] = by_jet(lambda holder, _: _codes(holder, holder in towers), "PID")
        formulas[pid] = "", f"({pid} or {_NEUTRAL_HADRON})"
    if towers:
        formulas[pt] = "", f"({PREFIX}ET if is_tower else {pt})"
        neutral = f"{_PHOTON} if {PREFIX}Eem > {PREFIX}Ehad else {_NEUTRAL_HADRON}"
        formulas[pid] = "", f"(({neutral}) if is_tower else {pid} or {_NEUTRAL_HADRON})"
    if dz in columns and store.has(_VERTEX_Z):
        columns[dz] = by_jet(from_vertex, "DZ")
        formulas[dz] = "mm", f"{dz} - {_VERTEX_Z}[0] if {dz} else 0"
    return columns, formulas


def _codes(holder: str, is_tower: bool) -> Derived:
    """Delphes gives a neutral hadron the code 0, and a tower none."""
    pid, em, hadronic = (f"{holder}.{member}" for member in ("PID", "Eem", "Ehad"))

    def of_towers(events: Events) -> np.ndarray:
        is_photon = events.flat(em) > events.flat(hadronic)
        return np.where(is_photon, np.int32(_PHOTON), np.int32(_NEUTRAL_HADRON))

    def of_particles(events: Events) -> np.ndarray:
        return np.where((codes := events.flat(pid)) == 0, _NEUTRAL_HADRON, codes)

    return Derived([em, hadronic], of_towers) if is_tower else Derived([pid], of_particles)


def _dz(holder: str) -> Derived:
    """From the primary vertex, as in JetClass. Delphes measures it from the detector's centre."""
    name = f"{holder}.DZ"

    def make(events: Events) -> np.ndarray:
        import awkward as ak

        vertex_z = np.ma.filled(ak.to_numpy(ak.firsts(events.columns[_VERTEX_Z])), 0)
        dz = events.flat(name)
        return np.where(dz == 0, 0, dz - vertex_z.repeat(events.counts(name)))

    return Derived([name, _VERTEX_Z], make)
