"""Fits an `Alignment` to muons of known q/pT, with no model of pT.

From one hit of a track to the next, Δφ = q/pT × a smooth function of θ + the difference of the two
offsets. The first part changes sign with the charge and the second does not, which tells them
apart. Both are linear in their parameters.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg, sparse
from threadpoolctl import threadpool_limits

from hepnets.errors import InputError
from hepnets.muons.alignment.offsets import (
    SHAPE,
    Alignment,
    endcap_and_sector,
    global_phi,
    harmonics,
)
from hepnets.muons.simulator.run2 import MISALIGNMENT_UNITS
from hepnets.muons.stand_ins import RPC_RING, STATION_OF_SLOT, station_hits
from hepnets.muons.tracks import FRONT, MASK, PHI, RING, THETA, Tracks

MIN_PT_GEV = 8.0  # softer muons scatter too much to tell anything, and are often mismatched
_MIN_MUONS_OF_A_CHARGE = 20
_MAX_DXY_CM = 1.0

_IS_OUTER = np.isin(np.arange(SHAPE[2]), (RPC_RING, 2, 3)).astype(int)  # for each ring
# Rough errors in units of φ, by ring. The fit scales them to its residuals.
_HIT_ERRORS = np.array([6.0, 2.8, 1.6, 1.6, 2.8])
_SCATTERING_GEV = np.where(_IS_OUTER, 55.0, 90.0)
_TAIL_DEGREES, _ROUNDS = 4, 12  # Student's t, by reweighting

# The rings of a station are bolted to one disk, and the two of ME1/1 are parts of one chamber.
_DISK_CORRELATION, _ME11_CORRELATION = 0.6, 0.9
_BENDING_GEV = 2000.0  # a prior so wide that it only fixes what no track does


def usable(tracks: Tracks) -> np.ndarray:
    """Which tracks the fit takes: the hard ones, from the beam."""
    is_prompt = True if tracks.dxy_cm is None else np.abs(tracks.dxy_cm) <= _MAX_DXY_CM
    return (tracks.pt_gev >= MIN_PT_GEV) & is_prompt


def check_enough(tracks: Tracks) -> None:
    charges = np.sign(tracks.q_over_pt[usable(tracks)])
    positive, negative = np.sum(charges > 0), np.sum(charges < 0)
    if min(positive, negative) < _MIN_MUONS_OF_A_CHARGE:
        raise InputError(
            f"{' and '.join(tracks.origins.paths)}: {positive} positive and {negative} negative "
            f"prompt muons over {MIN_PT_GEV:g} GeV; an alignment needs {_MIN_MUONS_OF_A_CHARGE} "
            "of each, and some hundreds to be good"
        )


@threadpool_limits.wrap(1)  # threads only wait for each other on matrices this small
def fit(tracks: Tracks) -> Alignment:
    """The likeliest offsets. A ring with few hits follows its disk, and a disk with few stays."""
    steps, prior = _Steps.of(tracks[usable(tracks)]), _prior_precision()
    others = steps.design.shape[1] - len(prior)
    prior = linalg.block_diag(prior, np.eye(others) / _BENDING_GEV**2)
    weights = np.ones(len(steps.d_phi))
    for _ in range(_ROUNDS):
        weighted = steps.design.T * (weights / steps.errors**2)
        normal = (weighted @ steps.design).toarray() + prior
        parameters = linalg.cho_solve(linalg.cho_factor(normal), weighted @ steps.d_phi)
        pulls = (steps.d_phi - steps.design @ parameters) / steps.errors
        scale = max(1.35 * np.median(np.abs(pulls)), 0.5)
        weights = (_TAIL_DEGREES + 1) / (_TAIL_DEGREES * scale**2 + pulls**2)
    return Alignment(parameters[:-others].reshape(SHAPE))


@dataclass(frozen=True)
class _Steps:
    """A row for each step from a hit to its track's next one."""

    d_phi: np.ndarray
    errors: np.ndarray
    design: sparse.csr_array  # the offsets' terms, then those of the bending

    @classmethod
    def of(cls, tracks: Tracks) -> Self:
        all_hits = station_hits(tracks.hits).astype(float)
        is_there = all_hits[..., MASK] == 0
        track, slot = np.nonzero(is_there)
        hits, q_over_pt = all_hits[track, slot], tracks.q_over_pt[track]
        ring, (endcap, sector) = hits[:, RING].astype(int), endcap_and_sector(tracks)[track].T

        cell = np.ravel_multi_index(((endcap > 0).astype(int), slot, ring), SHAPE[:3])
        offset = _in_blocks(harmonics(global_phi(sector, hits[:, PHI])), cell, np.prod(SHAPE[:3]))
        # The track's mean θ, from about −1 to 1.
        theta = (all_hits[..., THETA].sum(axis=1)[track] / is_there.sum(axis=1)[track] - 45) / 45
        front = hits[:, FRONT] - 0.5
        shapes = [theta**0, theta, theta**2, theta**3, front, front * theta, ring == RPC_RING]
        bending = _in_blocks(np.stack(shapes, axis=1) * q_over_pt[:, None], slot, SHAPE[1])
        design = sparse.hstack([offset, bending], format="csr")

        first = np.flatnonzero(np.diff(track) == 0)
        second, variances = first + 1, _HIT_ERRORS[ring] ** 2
        scattering = (_SCATTERING_GEV[ring] * q_over_pt)[first]
        errors = np.sqrt(variances[first] + variances[second] + scattering**2)
        return cls(hits[second, PHI] - hits[first, PHI], errors, design[second] - design[first])


def _in_blocks(values: np.ndarray, block: np.ndarray, blocks: int) -> sparse.csr_array:
    """Each row of `values` (rows, n), put into its own one of so many blocks of n columns."""
    rows, width = values.shape
    places = np.repeat(np.arange(rows), width), (block[:, None] * width + np.arange(width)).ravel()
    return sparse.csr_array((values.ravel(), places), shape=(rows, blocks * width))


def _prior_precision() -> np.ndarray:
    """Of all the terms: each is about as large as the simulator's misalignment."""
    slot, ring = np.indices(SHAPE[1:3]).reshape(2, -1)
    station = STATION_OF_SLOT[slot]
    sizes = np.array(MISALIGNMENT_UNITS)[station, _IS_OUTER[ring]]
    correlation = _DISK_CORRELATION * np.equal.outer(station, station)
    correlation[np.ix_(slot == 0, slot == 0)] = _ME11_CORRELATION
    np.fill_diagonal(correlation, 1)
    of_an_endcap = np.kron(np.linalg.inv(correlation * np.outer(sizes, sizes)), np.eye(SHAPE[3]))
    return linalg.block_diag(of_an_endcap, of_an_endcap)
