"""Particle momenta in any usual coordinates as pT, rapidity, φ and mass."""

import numpy as np

from hepnets.training.protocols import Columns

# Rounding leaves the energy of a light particle a little below its momentum, but never this far.
_LEAST_ENERGY_OVER_MOMENTUM = 0.9


@np.errstate(all="ignore")  # bad values come out as NaN, which `faults` names with its row
def hadron_coordinates(given: Columns, gev_in_a_unit: float) -> Columns:
    """`pt_gev`, `rapidity`, `phi` and, if `given` has an energy or a mass, `mass_gev`.

    With neither, particles count as massless: their rapidity is their pseudorapidity.
    """
    if "px" in given:
        px, py = given["px"], given["py"]
        pt, phi = np.sqrt(px * px + py * py), np.arctan2(py, px)
    else:
        pt, phi = given["pt"], given["phi"]
    if "mass" not in given and "energy" not in given:
        rapidity = given.get("rapidity", given.get("eta"))
        rapidity = np.arcsinh(given["pz"] / pt) if rapidity is None else rapidity
        return {"pt_gev": pt * gev_in_a_unit, "rapidity": rapidity, "phi": phi}

    if "rapidity" in given:
        rapidity = given["rapidity"]
        pz = given["energy"] * np.tanh(rapidity) if "energy" in given else pt
        mass = _mass(given, pt, pz)
    else:
        pz = given["pz"] if "pz" in given else pt * np.sinh(given["eta"])
        mass = _mass(given, pt, pz)
        rapidity = np.arcsinh(pz / np.sqrt(pt * pt + mass * mass))
    in_gev = {"pt_gev": pt * gev_in_a_unit, "mass_gev": mass * gev_in_a_unit}
    return {**in_gev, "rapidity": rapidity, "phi": phi}


def _mass(given: Columns, pt: np.ndarray, pz: np.ndarray) -> np.ndarray:
    if "mass" in given:
        return given["mass"].clip(min=0)
    energy, momentum = given["energy"], np.sqrt(pt * pt + pz * pz)
    mass = np.sqrt(((energy - momentum) * (energy + momentum)).clip(min=0))
    mass[energy < _LEAST_ENERGY_OVER_MOMENTUM * momentum] = np.nan
    return mass
