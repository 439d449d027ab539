"""Masses and charges by PDG code, from the Particle Data Group's table."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from hepnets.utils.arguments import floats
from hepnets.utils.pids import UnknownPid

# Padding and neutrinos, for which the table has no mass.
_NEITHER_MASS_NOR_CHARGE = (0, 12, 14, 16)


def pids2ms(pids: Any, error_on_unknown: bool = False) -> np.ndarray:
    """The mass in GeV, to the nearest keV. An unknown code gives 0, or else an error."""
    return _look_up(pids, _mass_gev, error_on_unknown)


def pids2chrgs(pids: Any, error_on_unknown: bool = False) -> np.ndarray:
    """The charge in units of e. An unknown code gives 0, or else an error."""
    return _look_up(pids, _charge, error_on_unknown)


def ischrgd(pids: Any, ignored_pids: Any = None) -> np.ndarray:
    """Whether each particle is charged. Those whose |code| is in `ignored_pids` count as not."""
    ignored = floats([] if ignored_pids is None else list(ignored_pids), "ignored_pids")
    return (pids2chrgs(pids) != 0) & ~np.isin(np.abs(floats(pids, "pids")), ignored)


def _look_up(
    pids: Any, value_of: Callable[[int], float | None], error_on_unknown: bool
) -> np.ndarray:
    given = floats(pids, "pids")
    codes, places = np.unique(given, return_inverse=True)
    values = []
    for code in codes.tolist():
        if not code.is_integer():
            raise UnknownPid(f"pids holds {code:g}, which is no PDG code; was it remapped?")
        value = 0.0 if abs(code) in _NEITHER_MASS_NOR_CHARGE else value_of(int(code))
        if value is None and error_on_unknown:
            raise UnknownPid(
                f"pids holds the unknown PDG code {code:.0f}; error_on_unknown=False maps it to 0"
            )
        values.append(value or 0.0)
    return np.array(values)[places].reshape(given.shape)


def _mass_gev(code: int) -> float | None:
    mass_mev = getattr(_particle(abs(code)), "mass", None)
    return None if mass_mev is None else round(mass_mev / 1000, 6)


def _charge(code: int) -> float | None:
    particle = _particle(abs(code))
    return None if particle is None else float(particle.charge) * (1 if code > 0 else -1)


@cache
def _particle(code: int) -> Any:
    from particle import InvalidParticle, Particle, ParticleNotFound  # slow to import

    try:
        return Particle.from_pdgid(code)
    except (InvalidParticle, ParticleNotFound):
        return None
