"""Converting particle momenta from any usual coordinates to pT, rapidity, φ and mass.

A marker is a number such as −999 that a file holds in place of a missing value.
"""

import numpy as np

from hepnets.data.rows import Columns
from hepnets.jets.faults import marks_no_angle

# Rounding leaves the energy of a light particle a little below its momentum, but never this far.
_LEAST_ENERGY_OVER_MOMENTUM = 0.9
_MARKED_PT = 1e15  # so large in any unit that `faults` reports it as a marker
_NINES = (999, 9999, 99999, 999999)
_HEAVIEST_GEV = 100  # a mass or energy of nines is a marker if the particle would be heavier


@np.errstate(all="ignore")  # bad values come out as NaN, which `faults` names with its row
def hadron_coordinates(given: Columns, gev_in_a_unit: float) -> Columns:
    """`pt_gev`, `rapidity`, `phi` and, if `given` has an energy or a mass, `mass_gev`.

    With neither, particles count as massless: their rapidity is their pseudorapidity.
    """
    if "px" in given:
        px, py = given["px"], given["py"]
        pt, phi = np.sqrt(px * px + py * py), np.arctan2(py, px)
        if len(alike := np.flatnonzero(px == py)):
            pt[alike[_is_marker(px[alike]) & (px[alike] == given["pz"][alike])]] = _MARKED_PT
    else:
        pt, phi = given["pt"], given["phi"]
    columns = {"pt_gev": pt * gev_in_a_unit, "phi": phi}
    if "mass" not in given and "energy" not in given:
        rapidity = given.get("rapidity", given.get("eta"))
        rapidity = np.arcsinh(given["pz"] / pt) if rapidity is None else rapidity
        return columns | {"rapidity": rapidity}

    if "rapidity" in given:
        rapidity = given["rapidity"]
        pz = given["energy"] * np.tanh(rapidity) if "energy" in given else pt
        mass = _mass(given, pt, pz, gev_in_a_unit)
    else:
        pz = given["pz"] if "pz" in given else pt * np.sinh(given["eta"])
        mass = _mass(given, pt, pz, gev_in_a_unit)
        rapidity = np.arcsinh(pz / np.sqrt(pt * pt + mass * mass))
        if "eta" in given:
            np.copyto(rapidity, given["eta"], where=marks_no_angle(given["eta"]))
    return columns | {"rapidity": rapidity, "mass_gev": mass * gev_in_a_unit}


def _mass(given: Columns, pt: np.ndarray, pz: np.ndarray, gev_in_a_unit: float) -> np.ndarray:
    stored = given.get("mass", given.get("energy", pt))
    if "mass" in given:
        mass = stored.clip(min=0)
        # Rounding gives small negative masses, and −1 often stands for a massless particle.
        negative = np.flatnonzero(stored < -1)
        mass[negative[_is_marker(stored[negative])]] = np.nan
    else:
        momentum = np.sqrt(pt * pt + pz * pz)
        mass = np.sqrt(((stored - momentum) * (stored + momentum)).clip(min=0))
        mass[stored < _LEAST_ENERGY_OVER_MOMENTUM * momentum] = np.nan
    heavy = np.flatnonzero(mass > _HEAVIEST_GEV / gev_in_a_unit)
    mass[heavy[np.isin(stored[heavy], _NINES)]] = np.nan
    return mass


def _is_marker(values: np.ndarray) -> np.ndarray:
    return np.isin(values, _NINES) | ((values < 0) & (values == np.rint(values)))
