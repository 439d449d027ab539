"""Where particles lie about their jet's axis, on a cylinder that closes in φ.

There is one rule for the seam in φ: each particle is moved by whole turns to within π of the
hardest particle in its jet. The layer `CentredParticles` follows it too.
"""

from typing import Any

import numpy as np

from hepnets.data.ragged import row_maxima, row_sums, spread


def wrap_phi(angle: Any, about: Any = 0.0) -> Any:
    """The same angle within π of `about`. One that is there already keeps every bit."""
    return angle - 2 * np.pi * np.rint((angle - about) / (2 * np.pi))


def hardest_phi(pt: np.ndarray, phi: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """For each particle, φ of the hardest in its jet: of several, the largest φ."""
    return row_maxima(np.where(pt == row_maxima(pt, offsets), phi, -np.inf), offsets)


def pt_fractions(pt: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Each particle's share z of its jet's scalar pT sum."""
    return pt / spread(row_sums(pt, offsets).astype(pt.dtype), offsets)


def about_centroid(
    z: np.ndarray, rapidity: np.ndarray, phi: np.ndarray, offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Δy and Δφ of each particle from the z-weighted mean position in its jet."""

    def mean(values: np.ndarray) -> np.ndarray:
        return spread(row_sums(z * values, offsets).astype(values.dtype), offsets)

    local_phi = wrap_phi(phi - hardest_phi(z, phi, offsets))
    return rapidity - mean(rapidity), local_phi - mean(local_phi)


def add_to_images(
    images: np.ndarray,
    jet: np.ndarray,
    pixel: np.ndarray,
    pt: np.ndarray,
    counted: np.ndarray | None,
    normalise: bool,
) -> None:
    """Add particles to contiguous `images`, (jets, φ, y, channels), dropping those outside.

    Each particle has the index of its `jet`, and in `pixel`, (2, particles), its row and column.
    Channel 0 takes pT, as a share of what is inside if `normalise`; channel 1 takes `counted`.
    """
    _, size, _, channels = images.shape
    inside = (pixel >= 0) & (pixel < size)
    inside = (inside[0] & inside[1]).nonzero()[0]
    jet, pt = jet[inside], pt[inside]
    row, column = pixel.take(inside, axis=1).astype(np.intp)
    places = ((jet * size + row) * size + column) * channels
    if normalise:
        pt = pt / np.bincount(jet, pt)[jet]
    flat = images.reshape(-1)
    np.add.at(flat, places, pt.astype(flat.dtype, copy=False))
    if counted is not None:
        np.add.at(flat, places + 1, counted[inside].astype(flat.dtype))
