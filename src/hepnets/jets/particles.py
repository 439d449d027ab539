"""Particle types: what a detector can tell apart, whichever way a file encodes it."""

import numpy as np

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


def types_from_flags(
    charge: np.ndarray,
    photon: np.ndarray,
    neutral_hadron: np.ndarray,
    charged_hadron: np.ndarray,
    electron: np.ndarray,
    muon: np.ndarray,
) -> np.ndarray:
    """The index into `PARTICLE_TYPES` from a charge and JetClass's five flags."""
    negative = (charge < 0).view(np.int8)
    kinds: list = [PHOTON, NEUTRAL_HADRON]
    kinds += [kind + negative for kind in (CHARGED_HADRON, ELECTRON, MUON)]
    flags = (photon, neutral_hadron, charged_hadron, electron, muon)
    types = np.full(len(charge), OTHER, np.int8)
    for kind, flag in zip(kinds, flags, strict=True):
        types += np.subtract(kind, types) * (flag != 0)  # quicker than assigning by mask
    for values in (charge, *flags):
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
