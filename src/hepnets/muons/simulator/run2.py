"""The endcaps as rough as they were in 2017, read out in the trigger's own words.

The sizes here are tuned to collision muons and to a full simulation; see the manual.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from hepnets.muons.simulator import geometry
from hepnets.muons.simulator.digitisation import (
    first_hit,
    move_into_sector,
    seen_by,
    showering,
    theta_units,
)
from hepnets.muons.simulator.geometry import FIRST_SECTOR_DEGREES, Ring
from hepnets.muons.simulator.transport import Crossing
from hepnets.muons.tracks import (
    MASK,
    MISSING_HIT,
    PHI,
    PHI_UNITS_PER_DEGREE,
    SLOTS,
    STATION_SLOTS,
    THETA,
)

_STATION_OF = {SLOTS[slot]: s for s, slots in enumerate(STATION_SLOTS) for slot in slots}
_CSC_EFFICIENCY, _RPC_EFFICIENCY = 0.96, 0.85
_RPC_START_M = {"RE4": 3.6}  # it hardly reaches the gap between the rings of ME4
_ME12_SHARE = 0.8  # of the tracks that could take a hit in either ME1/1 or ME1/2
# Gaps and dead regions line up, so that a few muons lose each hit far more often.
_UNLUCKY_FRACTION, _UNLUCKY_LOSS = 0.08, 0.4
# From its first hit beyond station 1, the track finder seeks the others within so many units.
_PHI_WINDOWS, _THETA_WINDOW = (480, 240, 240, 240), 8

# The RMS shift of φ, in its units, in each station's inner and outer rings. A real detector's is
# fixed, and may be measured. Drawn anew for each track, it stands for any detector like that.
MISALIGNMENT_UNITS = ((6.5, 3.0), (1.5, 0.9), (1.5, 0.9), (2.2, 1.2))
_CHAMBER_SHIFT_M = 0.0004  # of single chambers, which a few offsets cannot mend
_STRIP_NOISE_PITCHES = 0.12
_OVERLAP_DEGREES = 0.3  # in which either of two neighbours may report the muon

_THETA_NOISE_UNITS, _ME11_THETA_NOISE_UNITS, _ME11_THETA_BIAS_UNITS = 0.35, 0.6, 0.3

# The half-strips that a muon crosses in a chamber, from which on its pattern has steps 1 to 4.
_PATTERN_EDGES = (1.05, 4.4, 6.8, 9.5)
_PATTERN_NOISE = 0.7

# A delta ray, a shower or another particle gives a hit that the track takes for its own.
# As often, it only spoils the pattern.
_OUTLIER_FRACTION = 0.006
_OUTLIER_UNITS = (5.0, 250.0)  # spread evenly in the logarithm
_OUTLIER_THETA_UNITS, _OUTLIER_PATTERN_NOISE = 1.0, 4.0

_RPC_STEP_UNITS, _RPC_ROLLS = 4, 3


def _of_2017(ring: Ring) -> Ring:
    efficiency = _CSC_EFFICIENCY if ring.readout.is_csc else _RPC_EFFICIENCY
    r_m = max(ring.r_m[0], _RPC_START_M.get(ring.slot, 0)), ring.r_m[1]
    return ring._replace(r_m=r_m, readout=replace(ring.readout, efficiency=efficiency))


RINGS = tuple(  # the GEMs and the inner RPCs came later
    _of_2017(ring)
    for ring in geometry.RINGS
    if ring.slot in _STATION_OF and (ring.readout.is_csc or ring.number > 1)
)


def digitise(
    crossings: Iterable[Crossing], momentum_gev: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The `hits`, `sector` and `misalignment` of the muons, as `Tracks` holds them."""
    hits = np.tile(MISSING_HIT, (len(momentum_gev), len(SLOTS), 1))
    shifts = np.zeros(hits.shape[:2], np.float32)
    outlying = _OUTLIER_FRACTION + showering(momentum_gev)
    for crossing in crossings:
        for ring in RINGS:
            if ring.middle_z_m == crossing.z_m:
                muons, words, shift = _ring_hits(ring, crossing, outlying, rng)
                hits[muons, SLOTS.index(ring.slot)] = words
                shifts[muons, SLOTS.index(ring.slot)] = shift
    is_unlucky = rng.random((len(hits), 1)) < _UNLUCKY_FRACTION
    hits[is_unlucky & (rng.random(shifts.shape) < _UNLUCKY_LOSS)] = MISSING_HIT
    sector = move_into_sector(hits, len(SLOTS))
    _build_tracks(hits, rng)
    shifts *= 1 - hits[..., MASK]
    return hits, sector, np.stack([shifts[:, slots].sum(axis=1) for slots in STATION_SLOTS], 1)


def _build_tracks(hits: np.ndarray, rng: np.random.Generator) -> None:
    """Leave each station its first hit within the windows, so that an RPC's only stands in."""
    hits[(hits[:, 1, MASK] == 0) & (rng.random(len(hits)) < _ME12_SHARE), 0] = MISSING_HIT
    key = first_hit(hits, [slot for slots in STATION_SLOTS[1:] for slot in slots])
    for slots, window in zip(STATION_SLOTS, _PHI_WINDOWS, strict=True):
        is_taken = np.zeros(len(hits), bool)
        for slot in slots:
            apart = np.abs(hits[:, slot] - key)
            is_outside = (apart[:, PHI] > window) | (apart[:, THETA] > _THETA_WINDOW)
            hits[is_taken | is_outside, slot] = MISSING_HIT
            is_taken |= hits[:, slot, MASK] == 0


def _ring_hits(
    ring: Ring, crossing: Crossing, outlying: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which muons a ring sees, their hits, and the misalignment in each hit's φ."""
    station, phi_degrees = _STATION_OF[ring.slot], crossing.phi_degrees - FIRST_SECTOR_DEGREES
    front = _is_front(ring, phi_degrees + _OVERLAP_DEGREES * rng.uniform(-1, 1, len(phi_degrees)))
    muons, offset_m, theta = seen_by(ring, crossing, front, rng)
    count, slope = len(muons), crossing.phi_degrees_per_m[muons]

    # The strips have no fixed place, so that a model cannot come to rely on where they lie.
    blur = rng.uniform(-0.5, 0.5, count) + rng.normal(0, _STRIP_NOISE_PITCHES, count)
    moved = np.degrees(rng.normal(0, _CHAMBER_SHIFT_M, count) / crossing.r_m[muons])
    is_outer = ring.number in (2, 3)
    shift = rng.normal(0, MISALIGNMENT_UNITS[station][is_outer], count)
    phi_degrees = phi_degrees[muons] + slope * offset_m + blur * ring.pitch_degrees + moved
    phi = phi_degrees * PHI_UNITS_PER_DEGREE + shift
    if ring.readout.is_csc:
        phi, theta, bend = _csc_words(ring, phi, theta, slope, outlying[muons], rng)
    else:
        phi, theta, bend = *_rpc_words(ring, phi, theta, rng), np.zeros(count)
    words = np.broadcast_arrays(phi, theta, bend, 0, ring.number, front[muons], 0)
    return muons, np.stack(words, axis=1, dtype=np.float32) + 0.0, shift  # no negative zeros


def _is_front(ring: Ring, phi_degrees: np.ndarray) -> np.ndarray:
    """Even chambers in stations 1 and 2, and odd ones beyond. φ counts from the first sector."""
    first_chamber = 3 if ring.chamber_degrees == 10 else 2
    is_even = (np.floor(phi_degrees / ring.chamber_degrees) + first_chamber) % 2 == 0
    return is_even == (_STATION_OF[ring.slot] < 2)


def _csc_words(
    ring: Ring,
    phi: np.ndarray,
    theta: np.ndarray,
    degrees_per_m: np.ndarray,
    outlying: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """φ, θ and the bend of the pattern."""
    count = len(phi)
    crossed = degrees_per_m * ring.readout.depth_m / ring.pitch_degrees
    crossed += rng.normal(0, _PATTERN_NOISE, count)
    if ring.slot == "ME1/1":  # its wires are tilted
        theta = theta + rng.normal(_ME11_THETA_BIAS_UNITS, _ME11_THETA_NOISE_UNITS, count)
    else:
        theta = theta + rng.normal(0, _THETA_NOISE_UNITS, count)
    outliers = np.flatnonzero(rng.random(count) < outlying)
    near, far = _OUTLIER_UNITS
    distance = near * (far / near) ** rng.random(len(outliers))
    phi[outliers] += rng.choice([-1, 1], len(outliers)) * distance
    theta[outliers] += rng.laplace(0, _OUTLIER_THETA_UNITS, len(outliers))
    bent = np.union1d(outliers, np.flatnonzero(rng.random(count) < outlying))
    crossed[bent] += rng.laplace(0, _OUTLIER_PATTERN_NOISE, len(bent))
    bend = np.sign(crossed) * np.digitize(np.abs(crossed), _PATTERN_EDGES)
    return np.rint(phi), np.rint(theta).clip(min=0), bend


def _rpc_words(
    ring: Ring, phi: np.ndarray, theta: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """φ, and the θ of the middle of the roll that was hit."""
    edges = theta_units(np.linspace(*ring.r_m, _RPC_ROLLS + 1), ring.middle_z_m)
    theta = ((edges[:-1] + edges[1:]) / 2)[np.digitize(theta, edges[1:-1])]
    theta += rng.uniform(-1, 1, len(theta)) * _RPC_STEP_UNITS  # the rolls' places are approximate
    phi, theta = np.rint(np.stack([phi, theta]) / _RPC_STEP_UNITS) * _RPC_STEP_UNITS
    return phi, theta
