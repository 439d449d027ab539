"""Particle types: what a detector can tell apart, whichever way a file encodes it."""

import numpy as np

from hepnets.data.rows import Columns
from hepnets.utils.pids import STABLE_PIDS, charge_of, stable_places

PARTICLE_TYPES = (
    "photon",
    "neutral hadron",
    "hadron+",
    "hadron-",
    "e+",
    "e-",
    "mu+",
    "mu-",
    "other",
)
PHOTON, NEUTRAL_HADRON, CHARGED_HADRON, _, ELECTRON, _, MUON, _, OTHER = range(len(PARTICLE_TYPES))

# The type that each of JetClass's flags stands for. Those with a sign are the positive ones.
FLAGGED_TYPES = {
    "is_photon": PHOTON,
    "is_neutral_hadron": NEUTRAL_HADRON,
    "is_charged_hadron": CHARGED_HADRON,
    "is_electron": ELECTRON,
    "is_muon": MUON,
}
TYPE_FLAGS = ("charge", *FLAGGED_TYPES)
TRACK_FEATURES = ("d0val", "d0err", "dzval", "dzerr")  # in mm, and 0 without a track

_LEPTONS_AND_PHOTON = {22: PHOTON, -11: ELECTRON, 11: ELECTRON + 1, -13: MUON, 13: MUON + 1}
BAD_TYPE = -1  # stands for a charge or flag that is NaN


def types_from_pdg_ids(pdg_id: np.ndarray) -> np.ndarray:
    """The index into `PARTICLE_TYPES` of each PDG code."""
    places = stable_places(pdg_id)
    types = np.array([_type_of(code) for code in STABLE_PIDS], np.int8).take(places)
    rare = np.flatnonzero(places < 0)
    codes, which = np.unique(pdg_id[rare], return_inverse=True)
    types[rare] = np.array([_type_of(code) for code in codes.tolist()], np.int8)[which]
    return types


def types_from_flags(columns: Columns) -> np.ndarray:
    """The index into `PARTICLE_TYPES` from the columns `TYPE_FLAGS`. The last flag set wins."""
    negative = (columns["charge"] < 0).view(np.int8)
    types = np.full(len(negative), OTHER, np.int8)
    for flag, kind in FLAGGED_TYPES.items():
        signed = kind + negative if kind >= CHARGED_HADRON else kind
        types += np.subtract(signed, types) * (columns[flag] != 0)  # quicker than assigning by mask
    for values in (columns[name] for name in TYPE_FLAGS):
        if values.dtype.kind == "f":
            types[np.isnan(values)] = BAD_TYPE
    return types


def _type_of(code: int) -> int:
    if code in _LEPTONS_AND_PHOTON:
        return _LEPTONS_AND_PHOTON[code]
    if code not in STABLE_PIDS:
        from particle import PDGID  # slow to import, and few jets need it

        if not (PDGID(code).is_hadron or PDGID(code).is_nucleus):
            return OTHER
    charge = charge_of(code)
    return CHARGED_HADRON + (charge < 0) if charge else NEUTRAL_HADRON
