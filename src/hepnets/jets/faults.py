"""The values that no model can take: `inspect` counts them, and reading refuses them."""

from collections.abc import Iterator

import numpy as np

from hepnets.errors import InputError
from hepnets.jets.assembly import BAD_PDG_ID
from hepnets.jets.jets import Jets
from hepnets.jets.labels import NO_CLASS
from hepnets.utils.ragged import row_of

MAX_PARTICLES_IN_A_JET = 10_000


def faults(jets: Jets) -> Iterator[tuple[str, np.ndarray]]:
    """Each kind of fault that occurs, with the indices of the jets that have it."""
    for fault, bad in _particle_checks(jets):
        if bad.any():
            yield fault, np.unique(row_of(np.flatnonzero(bad), jets.offsets))
    for fault, bad in _jet_checks(jets):
        if bad.any():
            yield fault, np.flatnonzero(bad)


def validated(jets: Jets) -> Jets:
    """Raises for the first bad jet."""
    if firsts := {fault: rows[0] for fault, rows in faults(jets)}:
        fault = min(firsts, key=firsts.__getitem__)
        raise InputError(f"{jets.origins.name(firsts[fault])}: {fault}")
    return jets


def _particle_checks(jets: Jets) -> Iterator[tuple[str, np.ndarray]]:
    if jets.mass_gev is not None:
        yield "a particle's energy is below its momentum, or one is NaN", np.isnan(jets.mass_gev)
    momenta = {"pT": jets.pt_gev, "rapidity": jets.rapidity, "phi": jets.phi}
    for name, column in (momenta | jets.particle_features).items():
        yield f"a particle's {name} is NaN or infinite", ~np.isfinite(column)
    yield "a particle's pT is negative", jets.pt_gev < 0
    if jets.pdg_id is not None:
        yield "a particle's PDG code is not a whole number", jets.pdg_id == BAD_PDG_ID


def _jet_checks(jets: Jets) -> Iterator[tuple[str, np.ndarray]]:
    limit = MAX_PARTICLES_IN_A_JET
    yield f"the jet has more than the limit of {limit:,} particles", jets.counts > limit
    weights = {} if jets.weights is None else {"the weight": jets.weights}
    for name, column in (jets.jet_features | jets.targets | weights).items():
        yield f"{name} is NaN or infinite", ~np.isfinite(column)
    if jets.labels is not None:
        classes = ", ".join(jets.class_names[:10]) or "whole numbers or names"
        yield f"the label is not exactly one of the classes ({classes})", jets.labels == NO_CLASS
