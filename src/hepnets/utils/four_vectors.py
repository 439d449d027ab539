"""Four-vectors as (E, px, py, pz), called `p4s`, and as (pT, y, φ, m), called `ptyphims`.

The components lie along the last axis, so each function takes a particle, an event or an array of
events. A row of zeros is padding.
"""

from typing import Any

import numpy as np

from hepnets.data.geometry import wrap_phi
from hepnets.errors import InputError, unknown_name
from hepnets.utils.arguments import floats, returned, vectors
from hepnets.utils.particle_properties import pids2ms

_LINEAR_BEYOND = 300.0  # there y and η differ by a constant, and sinh soon overflows


def pt2s_from_p4s(p4s: Any) -> np.ndarray:
    """px² + py²."""
    _, px, py, _ = _components(p4s)
    return px**2 + py**2


def pts_from_p4s(p4s: Any) -> np.ndarray:
    """The transverse momentum."""
    return np.sqrt(pt2s_from_p4s(p4s))


def ys_from_p4s(p4s: Any) -> np.ndarray:
    """The rapidity, artanh(pz / E)."""
    energy, _, _, pz = _components(p4s)
    return np.arctanh(_ratio(pz, energy))


def etas_from_p4s(p4s: Any) -> np.ndarray:
    """The pseudorapidity, arsinh(pz / pT)."""
    return np.arcsinh(_ratio(_components(p4s)[3], pts_from_p4s(p4s)))


def phis_from_p4s(p4s: Any, phi_ref: Any = None) -> np.ndarray:
    """The azimuth, in [0, 2π) or else within π of `phi_ref`.

    `phi_ref` is a number, one for each event, or 'hardest' for each event's particle of highest pT.
    """
    _, px, py, _ = _components(p4s)
    phis = np.arctan2(py, px) % (2 * np.pi) % (2 * np.pi)  # the first may round up to 2π
    if isinstance(phi_ref, str):
        if phi_ref != "hardest":
            raise unknown_name("phi_ref", phi_ref, ["hardest"])
        phi_ref = of_hardest(phis, pt2s_from_p4s(p4s))
    return phis if phi_ref is None else phi_fix(phis, phi_ref)


def m2s_from_p4s(p4s: Any) -> np.ndarray:
    """E² − |p|²."""
    return _squares(vectors(p4s, "p4s", 4))


def ms_from_p4s(p4s: Any) -> np.ndarray:
    """The mass, which is −√(−m²) where m² is negative."""
    return ms_from_ps(vectors(p4s, "p4s", 4))


def ms_from_ps(ps: Any) -> np.ndarray:
    """`ms_from_p4s` in two or more dimensions of spacetime."""
    squares = _squares(vectors(ps, "ps", 2, or_more=True))
    return np.sign(squares) * np.sqrt(np.abs(squares))


def ptyphims_from_p4s(p4s: Any, phi_ref: Any = None, mass: bool = True) -> np.ndarray:
    """(pT, y, φ, m), or without `mass` the first three. `phi_ref` is as in `phis_from_p4s`."""
    p4s = vectors(p4s, "p4s", 4)
    phis = np.where(p4s.any(axis=-1), phis_from_p4s(p4s, phi_ref), 0)
    columns = [pts_from_p4s(p4s), ys_from_p4s(p4s), phis]
    return np.stack([*columns, ms_from_p4s(p4s)] if mass else columns, axis=-1)


def p4s_from_ptyphims(ptyphims: Any) -> np.ndarray:
    """(E, px, py, pz). Particles are massless unless there are exactly four columns."""
    pt, y, phi, *rest = np.moveaxis(vectors(ptyphims, "ptyphims", 3, or_more=True), -1, 0)
    transverse_mass = np.hypot(pt, rest[0] if len(rest) == 1 else 0)
    energy, pz = transverse_mass * np.cosh(y), transverse_mass * np.sinh(y)
    return np.stack([energy, pt * np.cos(phi), pt * np.sin(phi), pz], axis=-1)


def p4s_from_ptyphipids(ptyphipids: Any, error_on_unknown: bool = False) -> np.ndarray:
    """(E, px, py, pz) from (pT in GeV, y, φ, PDG code), with the masses of `pids2ms`."""
    return p4s_from_ptyphims(with_masses(ptyphipids, error_on_unknown))


def etas_from_pts_ys_ms(pts: Any, ys: Any, ms: Any) -> np.ndarray:
    """The pseudorapidity, from sinh η = sinh y · √(1 + m² / pT²)."""
    return _with_sinh_scaled(pts, ys, ms, "ys", power=0.5)


def ys_from_pts_etas_ms(pts: Any, etas: Any, ms: Any) -> np.ndarray:
    """The inverse of `etas_from_pts_ys_ms`."""
    return _with_sinh_scaled(pts, etas, ms, "etas", power=-0.5)


def phi_fix(phis: Any, phi_ref: Any, copy: bool = True) -> np.ndarray:
    """The same angles within π of `phi_ref`, which is a number or one for each event."""
    angles, reference = floats(phis, "phis"), floats(phi_ref, "phi_ref")
    if reference.size == 1:
        reference = reference.reshape(())
    elif reference.shape == angles.shape[:-1]:
        reference = reference[..., np.newaxis]
    else:
        raise InputError(
            f"phi_ref must be a number or have shape {angles.shape[:-1]}, not {reference.shape}"
        )
    return returned(wrap_phi(angles, reference), phis, "phis", copy)


def flat_metric(dim: int) -> np.ndarray:
    """The diagonal of the Minkowski metric, (1, −1, …, −1)."""
    if dim < 1:
        raise InputError(f"dim must be at least 1, not {dim}")
    return np.array([1.0] + [-1.0] * (dim - 1))


def with_masses(ptyphipids: Any, error_on_unknown: bool) -> np.ndarray:
    """(pT, y, φ, m) from (pT, y, φ, PDG code)."""
    particles = vectors(ptyphipids, "ptyphipids", 4, or_more=True)[..., :4].copy()
    particles[..., 3] = pids2ms(particles[..., 3], error_on_unknown)
    return particles


def of_hardest(values: np.ndarray, pts: np.ndarray) -> np.ndarray:
    """For each event, the value of its particle of highest pT; 0 if it has none."""
    if values.ndim == 0 or values.shape[-1] == 0:
        return values.sum(axis=-1)
    return np.take_along_axis(values, pts.argmax(axis=-1, keepdims=True), axis=-1)[..., 0]


def _components(p4s: Any) -> np.ndarray:
    return np.moveaxis(vectors(p4s, "p4s", 4), -1, 0)


def _squares(ps: np.ndarray) -> np.ndarray:
    return np.subtract.reduce(ps**2, axis=-1)


def _ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """With 0 / 0 = 0, for padding."""
    return numerator / np.where(numerator == 0, 1, denominator)


def _with_sinh_scaled(pts: Any, values: Any, ms: Any, name: str, power: float) -> np.ndarray:
    arrays = floats(pts, "pts"), floats(values, name), floats(ms, "ms")
    try:
        pts, values, ms = np.broadcast_arrays(*arrays)
    except ValueError:
        shapes = [array.shape for array in arrays]
        raise InputError(f"pts, {name} and ms must have one shape, not {shapes}") from None
    near = np.clip(values, -_LINEAR_BEYOND, _LINEAR_BEYOND)
    return np.arcsinh(np.sinh(near) * (1 + _ratio(ms, pts) ** 2) ** power) + (values - near)
