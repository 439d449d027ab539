"""A jet's axis, and its particles shifted, turned and mirrored into a standard position.

Each function takes a jet, (particles, columns), or a padded array of jets. The columns begin with
pT, y and φ. A particle with pT = 0 is padding, and stays as it is.
"""

from typing import Any

import numpy as np

from hepnets.data.geometry import wrap_phi
from hepnets.errors import InputError, check_choice
from hepnets.utils.arguments import returned, vectors
from hepnets.utils.four_vectors import (
    of_hardest,
    p4s_from_ptyphims,
    phi_fix,
    ptyphims_from_p4s,
    with_masses,
)

_SCHEMES = ("escheme", "ptscheme")
_MIRRORED = {"both": (0, 1), "x": (0,), "y": (1,)}


def sum_ptyphims(ptyphims: Any, scheme: str = "escheme") -> np.ndarray:
    """The jet's (pT, y, φ, m), with φ within π of its hardest particle's.

    'escheme' adds four-vectors. 'ptscheme' gives (pT, y, φ): the scalar sum, and the centroid.
    """
    return _sum(_jets(ptyphims), scheme, "scheme")


def sum_ptyphipids(
    ptyphipids: Any, scheme: str = "escheme", error_on_unknown: bool = False
) -> np.ndarray:
    """`sum_ptyphims` for rows of (pT in GeV, y, φ, PDG code)."""
    return sum_ptyphims(with_masses(ptyphipids, error_on_unknown), scheme)


def center_ptyphims(
    ptyphims: Any, axis: Any = None, center: str = "escheme", copy: bool = True
) -> np.ndarray:
    """Measure y and φ from `axis`, (y, φ), or else from the jet's sum in the scheme `center`."""
    jets = _jets(ptyphims)
    axis = _sum(jets, center, "center")[..., 1:3] if axis is None else vectors(axis, "axis", 2)
    if axis.shape[:-1] not in ((), jets.shape[:-2]):
        raise InputError(f"axis must be one (y, φ), or one for each jet, not of shape {axis.shape}")
    y, phi = np.moveaxis(jets[..., 1:3] - axis[..., np.newaxis, :], -1, 0)
    return _moved(ptyphims, y, wrap_phi(phi), copy)


def rotate_ptyphims(
    ptyphims: Any, rotate: str = "ptscheme", center: str | None = None, copy: bool = True
) -> np.ndarray:
    """Lay the pT-weighted principal axis along φ, with more of the pT at positive φ.

    The jet turns about the origin, after any centring in the scheme `center`. It is mirrored too,
    as in EnergyFlow, so that a network trained there gets the same inputs.
    """
    check_choice("rotate", rotate, ["ptscheme"])
    pt, y, phi = _centred_columns(ptyphims, center)
    angle = np.arctan2(_total(2 * pt * y * phi), _total(pt * (y**2 - phi**2))) / 2
    along = y * np.cos(angle) + phi * np.sin(angle)
    across = phi * np.cos(angle) - y * np.sin(angle)
    side = _harder_side(pt, along)
    return _moved(ptyphims, side * across, side * along, copy)


def reflect_ptyphims(
    ptyphims: Any, which: str = "both", center: str | None = None, copy: bool = True
) -> np.ndarray:
    """Mirror the jet so that more of its pT is at positive rapidity ('x'), φ ('y') or 'both'.

    `center` is as in `rotate_ptyphims`.
    """
    check_choice("which", which, _MIRRORED)
    pt, *position = _centred_columns(ptyphims, center)
    for index in _MIRRORED[which]:
        position[index] = position[index] * _harder_side(pt, position[index])
    return _moved(ptyphims, position[0], position[1], copy)


def _jets(ptyphims: Any) -> np.ndarray:
    return np.atleast_2d(vectors(ptyphims, "ptyphims", 3, or_more=True))


def _total(values: np.ndarray) -> np.ndarray:
    return values.sum(axis=-1, keepdims=True)


def _sum(jets: np.ndarray, scheme: str, argument: str) -> np.ndarray:
    check_choice(argument, scheme, _SCHEMES)
    pt, y, phi = np.moveaxis(jets[..., :3], -1, 0)
    hardest_phi = of_hardest(phi, pt)
    if scheme == "escheme":
        return ptyphims_from_p4s(
            p4s_from_ptyphims(jets).sum(axis=-2, keepdims=True), phi_ref=hardest_phi
        )[..., 0, :]
    share = pt / np.where(_total(pt) == 0, 1, _total(pt))
    joined = phi_fix(phi, hardest_phi)
    # Particles all round the beam have no gap in which to put the seam, so it stays where it is.
    real = {"axis": -1, "keepdims": True, "where": pt != 0}
    width = np.max(joined, initial=-np.inf, **real) - np.min(joined, initial=np.inf, **real)
    phi = np.where(width < np.pi, joined, phi)
    return np.concatenate([_total(pt), _total(share * y), _total(share * phi)], axis=-1)


def _centred_columns(ptyphims: Any, center: str | None) -> np.ndarray:
    jets = _jets(ptyphims if center is None else center_ptyphims(ptyphims, center=center))
    return np.moveaxis(jets[..., :3], -1, 0)


def _harder_side(pt: np.ndarray, position: np.ndarray) -> np.ndarray:
    """−1 for a jet with more pT below zero than above, and otherwise 1."""
    return np.where(_total(pt * np.sign(position)) < 0, -1, 1)


def _moved(ptyphims: Any, y: np.ndarray, phi: np.ndarray, copy: bool) -> np.ndarray:
    result = _jets(ptyphims).copy()
    np.copyto(result[..., 1:3], np.stack([y, phi], axis=-1), where=result[..., :1] != 0)
    return returned(result.reshape(np.shape(ptyphims)), ptyphims, "ptyphims", copy)
