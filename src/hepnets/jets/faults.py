"""The values that no model can take: `inspect` counts them, and reading refuses them."""

from collections.abc import Collection, Iterator

import numpy as np

from hepnets.data.ragged import row_of
from hepnets.data.rows import Fault
from hepnets.jets.arrays import (
    COLLECTION_FEATURES,
    IDENTITIES,
    JET_FEATURES,
    MASS,
    PARTICLE_FEATURES,
    JetArrays,
    collection_of,
)
from hepnets.jets.assembly import BAD_PDG_ID
from hepnets.jets.labels import NO_CLASS
from hepnets.jets.particles import BAD_TYPE

MAX_PARTICLES_IN_A_JET = 10_000
MAX_PT_GEV = 1e9
MAX_ANGLE = 20  # in rapidity and in radians
_LEAST_MARKER = 9

_Checks = Iterator[tuple[str, np.ndarray]]


def faults(jets: JetArrays, needs: Collection[str] | None = None) -> list[Fault]:
    """Each kind of fault that occurs. With a model's `needs`, other features are left unchecked."""
    in_jets = [(jets.offsets, _particle_checks(jets, needs))] + [
        (offsets, _collection_checks(jets, name, needs))
        for name, offsets in jets.collection_offsets.items()
    ]
    of_members = [
        Fault(cause, np.unique(row_of(np.flatnonzero(bad), offsets)))
        for offsets, checks in in_jets
        for cause, bad in checks
        if bad.any()
    ]
    of_jets = [Fault(c, np.flatnonzero(bad)) for c, bad in _jet_checks(jets, needs) if bad.any()]
    return of_members + of_jets


def is_needed(feature: str, kind: str, needs: Collection[str] | None) -> bool:
    return needs is None or feature in needs or kind in needs


def marks_no_angle(angles: np.ndarray) -> np.ndarray:
    """Where a file has a marker such as −9 or −999, which no detector could have measured."""
    size = np.abs(angles)
    marked = size >= _LEAST_MARKER
    if marked.any():
        marked &= np.isfinite(size) & ((size > MAX_ANGLE) | (size == np.rint(size)))
    return marked


def _particle_checks(jets: JetArrays, needs: Collection[str] | None) -> _Checks:
    if jets.mass_gev is not None:  # even if no model takes it, the rapidity may come from it
        no_mass = np.isnan(jets.mass_gev)
        yield (
            "a particle's energy is below its momentum, or it or its mass is NaN or a marker",
            no_mass if needs is None or MASS in needs else no_mass & np.isnan(jets.rapidity),
        )
    features = jets.particle_features
    columns = {"pT": jets.pt_gev, "rapidity": jets.rapidity, "phi": jets.phi}.items()
    needed = [item for item in features.items() if is_needed(item[0], PARTICLE_FEATURES, needs)]
    for name, column in (*columns, *needed):
        yield f"a particle's {name} is NaN or infinite", ~np.isfinite(column)
    yield "a particle's pT is negative", jets.pt_gev < 0
    yield "a particle's pT is a marker", (jets.pt_gev > MAX_PT_GEV) & (jets.pt_gev < np.inf)
    yield "a particle's rapidity is a marker such as -999", marks_no_angle(jets.rapidity)
    yield "a particle's phi is a marker such as -999, or not in radians", marks_no_angle(jets.phi)
    from_codes = {*IDENTITIES, *[MASS] * (jets.mass_gev is None)}
    if jets.pdg_id is not None and (needs is None or from_codes & set(needs)):
        yield "a particle's PDG code is not a whole number", jets.pdg_id == BAD_PDG_ID
    if jets.particle_type is not None and (needs is None or "particle_type" in needs):
        yield "a particle's charge or type is NaN", jets.particle_type == BAD_TYPE


def _collection_checks(jets: JetArrays, collection: str, needs: Collection[str] | None) -> _Checks:
    for name, column in jets.collection_features.items():
        if collection_of(name) == collection and is_needed(name, COLLECTION_FEATURES, needs):
            yield f"{name} is NaN or infinite", ~np.isfinite(column)


def _jet_checks(jets: JetArrays, needs: Collection[str] | None) -> _Checks:
    limit = MAX_PARTICLES_IN_A_JET
    for name, offsets in {"particles": jets.offsets, **jets.collection_offsets}.items():
        yield f"the jet has more than the limit of {limit:,} {name}", np.diff(offsets) > limit
    weights = {} if jets.weights is None else {"the weight": jets.weights}
    features = {n: c for n, c in jets.jet_features.items() if is_needed(n, JET_FEATURES, needs)}
    for name, column in (features | jets.targets | weights).items():
        yield f"{name} is NaN or infinite", ~np.isfinite(column)
    if jets.labels is not None:
        classes = ", ".join(jets.class_names[:10]) or "whole numbers or names"
        yield f"the label is not exactly one of the classes ({classes})", jets.labels == NO_CLASS
