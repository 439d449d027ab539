"""Centred particles and named jet observables.

All of them treat particles as massless, which every file format can give alike, and none
changes under a rotation in φ, a boost along the beam or a reordering of the particles.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hepnets.data.geometry import about_centroid, pt_fractions
from hepnets.data.ragged import reduce_rows, row_sums, sorted_descending, spread
from hepnets.data.rows import Columns
from hepnets.errors import check_choice
from hepnets.jets.jets import Jets


class Centred(NamedTuple):
    """Each particle's pT fraction, Δy and Δφ, as flat float32 arrays like those of `Jets`."""

    z: np.ndarray
    dy: np.ndarray
    dphi: np.ndarray


def centred(jets: Jets) -> Centred:
    """Each particle's pT fraction, and its place about the jet's pT-weighted centroid."""
    blocks = [_centred(block) for block in jets.blocks()]
    return Centred(*map(np.concatenate, zip(*blocks, strict=True)))


def _centred(jets: Jets) -> Centred:
    z = pt_fractions(jets.pt_gev, jets.offsets)
    return Centred(z, *about_centroid(z, jets.rapidity, jets.phi, jets.offsets))


class _Shapes:
    """The centred particles of some jets, and the sums that several observables share."""

    def __init__(self, jets: Jets) -> None:
        self.jets = jets
        self.z, self.dy, self.dphi = _centred(jets)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Σ z · values in each jet."""
        return row_sums(self.z * values, self.jets.offsets)

    @cached_property
    def dr(self) -> np.ndarray:
        return np.sqrt(self.dy**2 + self.dphi**2)

    @cached_property
    def pt_sum_gev(self) -> np.ndarray:
        return row_sums(self.jets.pt_gev, self.jets.offsets)

    @cached_property
    def pt_fraction(self) -> np.ndarray:
        """The vector sum of pT over the scalar sum."""
        # 1 − cos and cosh − 1 as squares of sines: single precision would lose a light jet's mass.
        return np.hypot(1 - 2 * self.mean(np.sin(self.dphi / 2) ** 2), self.mean(np.sin(self.dphi)))

    def mass_gev(self) -> np.ndarray:
        energy = 1 + 2 * self.mean(np.sinh(self.dy / 2) ** 2)
        squared = energy**2 - self.mean(np.sinh(self.dy)) ** 2 - self.pt_fraction**2
        return self.pt_sum_gev * np.sqrt(squared.clip(min=0))

    def planar_flow(self) -> np.ndarray:
        yy, pp, yp = (self.mean(m) for m in (self.dy**2, self.dphi**2, self.dy * self.dphi))
        # The floor keeps rounding errors from giving a shape to a jet that is a point.
        return (4 * (yy * pp - yp**2) / np.maximum(yy + pp, 1e-8) ** 2).clip(0, 1)

    def n95(self) -> np.ndarray:
        offsets = self.jets.offsets
        z = sorted_descending(self.z, offsets)
        running = np.concatenate([[0], np.cumsum(z, dtype=np.float64)])
        harder = running[:-1] - spread(running[offsets[:-1]], offsets)
        return row_sums(harder < 0.95, offsets)


_DEFINITIONS: dict[str, Callable[[_Shapes], np.ndarray]] = {
    "multiplicity": lambda shapes: shapes.jets.counts,
    "pt_gev": lambda shapes: shapes.pt_sum_gev * shapes.pt_fraction,
    "mass_gev": _Shapes.mass_gev,
    "lha": lambda shapes: shapes.mean(np.sqrt(shapes.dr)),
    "width": lambda shapes: shapes.mean(shapes.dr),
    "thrust": lambda shapes: shapes.mean(shapes.dr**2),
    "ptd": lambda shapes: np.sqrt(shapes.mean(shapes.z)),
    "leading_z": lambda shapes: reduce_rows(np.maximum, shapes.z, shapes.jets.offsets, np.float32),
    "n95": _Shapes.n95,
    "planar_flow": _Shapes.planar_flow,
}
OBSERVABLES = tuple(_DEFINITIONS)


def observables(jets: Jets, names: Sequence[str] = OBSERVABLES) -> Columns:
    """One float32 value a jet under each name. An empty jet has 0 for all of them."""
    for name in names:
        check_choice("observable", name, OBSERVABLES)
    parts: dict[str, list[np.ndarray]] = {name: [] for name in names}
    for shapes in map(_Shapes, jets.blocks()):
        for name, values in parts.items():
            values.append(_DEFINITIONS[name](shapes))
    return {name: np.concatenate(values).astype(np.float32) for name, values in parts.items()}
