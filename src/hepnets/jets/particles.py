"""Particle types: what a detector can tell apart, whichever way a file encodes it."""

import numpy as np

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

# The codes that make up nearly every jet. Asking `particle` about the rest costs an import.
_COMMON_TYPES = {
    22: PHOTON,
    **dict.fromkeys((130, 310, 2112, -2112), NEUTRAL_HADRON),
    **dict.fromkeys((211, 321, 2212), CHARGED_HADRON),
    **dict.fromkeys((-211, -321, -2212), CHARGED_HADRON + 1),
    **{-11: ELECTRON, 11: ELECTRON + 1, -13: MUON, 13: MUON + 1},
}


def types_from_pdg_ids(pdg_id: np.ndarray) -> np.ndarray:
    """The index into `PARTICLE_TYPES` of each PDG code."""
    reach = max(map(abs, _COMMON_TYPES)) + 1
    table = np.full(2 * reach + 1, -1, np.int8)
    table[np.array(list(_COMMON_TYPES)) + reach] = list(_COMMON_TYPES.values())
    types = table.take(pdg_id + reach, mode="clip")
    rare = np.flatnonzero(types < 0)
    codes, which = np.unique(pdg_id[rare], return_inverse=True)
    types[rare] = np.array([_rare_type(code) for code in codes.tolist()], np.int8)[which]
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
    flags = [flag != 0 for flag in (photon, neutral_hadron, charged_hadron, electron, muon)]
    neutral = [np.int8(PHOTON), np.int8(NEUTRAL_HADRON)]
    charged = [kind + negative for kind in (CHARGED_HADRON, ELECTRON, MUON)]
    return np.select(flags, [*neutral, *charged], np.int8(OTHER))


def _rare_type(code: int) -> int:
    from particle import PDGID

    particle = PDGID(code)
    if not (particle.is_hadron or particle.is_nucleus):
        return OTHER
    charge = particle.charge
    return CHARGED_HADRON + (charge < 0) if charge else NEUTRAL_HADRON
