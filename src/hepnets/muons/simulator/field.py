"""The solenoid's field in one endcap, and its return through the steel disks.

The model gives the flux Ψ(r, z) = ∫ Bz r dr, from which Bz = ∂Ψ/∂r / r and Br = −∂Ψ/∂z / r, so
the field has no divergence. On each of a few planes Ψ grows as a power of r and levels off at an
edge; between planes it is linear in z. Flux that one plane has and the next lacks leaves
radially: across a steel disk, that is the return field.
"""

from bisect import bisect
from typing import NamedTuple

import numpy as np

_EDGE_SHARPNESS = 8


class _Plane(NamedTuple):
    z_m: float
    bz_at_1m_tesla: float
    power: float
    edge_m: float

    def flux_and_bz(self, r_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        beyond_edge = 1 + (r_m / self.edge_m) ** _EDGE_SHARPNESS
        levelled_r = r_m * beyond_edge ** (-1 / _EDGE_SHARPNESS)
        flux = self.bz_at_1m_tesla / self.power * levelled_r**self.power
        return flux, self.power * flux / (r_m * r_m * beyond_edge)


# Fitted to the flux of the CMS field map in CERN's GeantV, for 1.18 < η < 2.5.
_PLANES = (
    _Plane(0.0, 3.89, 2.0, 3.3),
    _Plane(3.0, 3.65, 2.0, 3.3),
    _Plane(5.0, 3.37, 2.0, 3.3),
    _Plane(6.3, 2.77, 2.26, 3.01),  # the end of the coil
    _Plane(7.3, 2.03, 2.62, 2.75),  # the faces of the first disk
    _Plane(7.9, 1.51, 1.70, 3.14),
    _Plane(8.5, 1.36, 1.80, 3.14),  # the second
    _Plane(9.1, 0.52, 0.66, 9.9),
    _Plane(9.75, 0.45, 0.76, 10.6),  # the third
    _Plane(10.0, 0.37, 0.68, 12.1),
    _Plane(11.0, 0.20, 0.92, 12.0),
)
PLANES_Z_M = tuple(plane.z_m for plane in _PLANES)
CENTRAL_TESLA = _PLANES[0].bz_at_1m_tesla


def field_tesla(r_m: np.ndarray, z_m: float) -> tuple[np.ndarray, np.ndarray]:
    """Br and Bz at radii above 0, for z from 0 up to 11 m."""
    index = bisect(PLANES_Z_M, z_m)
    before, after = _PLANES[index - 1], _PLANES[index]
    flux_before, bz_before = before.flux_and_bz(r_m)
    flux_after, bz_after = after.flux_and_bz(r_m)
    gap_m = after.z_m - before.z_m
    br = (flux_before - flux_after) / (gap_m * r_m)
    return br, bz_before + (bz_after - bz_before) * ((z_m - before.z_m) / gap_m)
