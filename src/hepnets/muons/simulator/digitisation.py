"""From the muons that cross the chambers to hit words and road variables.

These are the study's words, in a detector that is perfectly aligned.
"""

from collections.abc import Iterable

import numpy as np

from hepnets.muons.simulator.geometry import FIRST_SECTOR_DEGREES, RINGS, SECTOR_DEGREES, Ring
from hepnets.muons.simulator.transport import Crossing
from hepnets.muons.tracks import (
    CSC_SLOTS,
    MASK,
    MISSING_HIT,
    PHI,
    PHI_ORIGIN_DEGREES,
    PHI_UNITS_PER_DEGREE,
    SLOTS,
    THETA,
    THETA_DEGREES_PER_UNIT,
    THETA_ORIGIN_DEGREES,
)

_LAYER_NOISE_PITCHES = 0.25
_EARLY_HIT_FRACTION = 0.02
# Delta rays at any energy, and radiative showers towards a TeV, displace a CSC hit.
_DELTA_RAY_FRACTION, _SHOWER_FRACTION, _SHOWER_GEV = 0.015, 0.15, 1000.0
_SHOWER_PITCHES, _SHOWER_THETA_UNITS = 2.0, 1.0

_ZONE_ETA_EDGES = (2.15, 1.98, 1.8, 1.7, 1.55)
_STRAIGHTNESS_EDGES = (0.07, 0.155, 0.26, 0.365)
# Δφ from ME1/1 or ME1/2 to the next station, over tan θ × q/pT. Both are 1.5 times the
# typical values, because the real trigger prefers the straightest road that fits.
_ROAD_DPHI_UNITS = (4000.0, 1100.0)


def digitise(
    crossings: Iterable[Crossing], momentum_gev: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The hits that the muons leave in all the rings: (muons, 12, 7), as `Tracks` holds them."""
    hits = np.tile(MISSING_HIT, (len(momentum_gev), len(SLOTS), 1))
    disturbed = _DELTA_RAY_FRACTION + showering(momentum_gev)
    for crossing in crossings:
        for ring in RINGS:
            if ring.middle_z_m == crossing.z_m:
                muons, words = _ring_hits(ring, crossing, disturbed, rng)
                hits[muons, SLOTS.index(ring.slot)] = words
    move_into_sector(hits, len(CSC_SLOTS))
    return hits


def showering(momentum_gev: np.ndarray) -> np.ndarray:
    """The share of CSC hits that a radiative shower disturbs."""
    return _SHOWER_FRACTION * momentum_gev / (momentum_gev + _SHOWER_GEV)


def seen_by(
    ring: Ring, crossing: Crossing, front: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which muons a ring sees, how far their chambers lie behind its middle, and their θ words."""
    offset_m = np.where(front, ring.z_m[0], ring.z_m[1]).astype(np.float32) - ring.middle_z_m
    r_m = crossing.r_m + crossing.r_per_m * offset_m
    seen = crossing.arrived & (r_m >= ring.r_m[0]) & (r_m < ring.r_m[1])
    muons = np.flatnonzero(seen & (rng.random(len(seen), np.float32) < ring.readout.efficiency))
    return muons, offset_m[muons], theta_units(r_m[muons], ring.middle_z_m + offset_m[muons])


def theta_units(r_m: np.ndarray, z_m: np.ndarray | float) -> np.ndarray:
    return (np.degrees(np.arctan2(r_m, z_m)) - THETA_ORIGIN_DEGREES) / THETA_DEGREES_PER_UNIT


def _ring_hits(
    ring: Ring, crossing: Crossing, disturbed: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Which muons a ring sees, and the 7 fields of each hit. φ counts from the first sector."""
    readout = ring.readout
    phi_degrees = crossing.phi_degrees - FIRST_SECTOR_DEGREES
    front = np.floor(phi_degrees / ring.chamber_degrees).astype(np.int32) & 1 == 0
    muons, offset_m, theta = seen_by(ring, crossing, front, rng)
    front, slope = front[muons], crossing.phi_degrees_per_m[muons]

    # Each layer sees the muon in one strip. A line through them gives the position and the bend.
    layer_m = np.linspace(-0.5, 0.5, readout.layers, dtype=np.float32)[:, None] * readout.depth_m
    strips = (phi_degrees[muons] + slope * (offset_m + layer_m)) / ring.pitch_degrees
    strips += _LAYER_NOISE_PITCHES * rng.standard_normal(strips.shape, np.float32)
    theta += readout.theta_noise_units * rng.standard_normal(len(muons), np.float32)
    time = np.zeros(len(muons))
    if readout.is_csc:
        time[rng.random(len(muons)) < _EARLY_HIT_FRACTION] = -1
        showered = np.flatnonzero(rng.random(len(muons)) < disturbed[muons])
        shift, tilt, rise = rng.laplace(size=(3, len(showered)))
        strips[:, showered] += _SHOWER_PITCHES * (shift + tilt * layer_m / readout.depth_m)
        theta[showered] += _SHOWER_THETA_UNITS * rise
    pitch_units = ring.pitch_degrees * PHI_UNITS_PER_DEGREE
    phi = (np.floor(strips.mean(axis=0)) + 0.5) * pitch_units
    bend = np.zeros(len(muons))
    if readout.layers > 1:
        from_first = np.floor(strips) - np.floor(strips[0])
        strips_per_m = (layer_m * from_first).sum(axis=0) / (layer_m**2).sum()
        steps = np.rint(strips_per_m * (pitch_units * readout.bend_lever_m / ring.bend_step))
        bend = steps.clip(-readout.max_bend, readout.max_bend) * ring.bend_step
    if readout.corrects_front_rear:
        phi -= bend * offset_m / readout.bend_lever_m
    theta = np.rint(theta / readout.theta_step_units).clip(min=0) * readout.theta_step_units
    words = np.broadcast_arrays(np.rint(phi), theta, bend, time, ring.number, front, 0)
    return muons, np.stack(words, axis=1, dtype=np.float32) + 0.0  # no negative zeros


def move_into_sector(hits: np.ndarray, deciding_slots: int) -> np.ndarray:
    """Measure each track's φ within one 60° sector, and give that sector, from 1 to 6.

    It is that of the largest φ in the first `deciding_slots`. A sector also reads its neighbour's
    nearest chambers. Hits beyond those are lost.
    """
    turn, sector = 360 * PHI_UNITS_PER_DEGREE, SECTOR_DEGREES * PHI_UNITS_PER_DEGREE
    present = hits[..., MASK] == 0
    first = first_hit(hits, range(deciding_slots))[:, PHI, None]
    phi = hits[..., PHI] - turn * np.rint((hits[..., PHI] - first) / turn)
    last = np.where(present, phi, first)[:, :deciding_slots].max(axis=1, keepdims=True)
    sectors_before = np.floor(last / sector)
    phi -= sectors_before * sector + PHI_ORIGIN_DEGREES * PHI_UNITS_PER_DEGREE
    hits[..., PHI] = phi
    hits[~present | (phi < 0) | (phi > 1.5 * sector)] = MISSING_HIT
    return (sectors_before[:, 0] % (turn // sector) + 1).astype(np.int8)


def roads(hits: np.ndarray) -> np.ndarray:
    """Each track's road from its CSC hits, (tracks, 3): straightness, zone and φ / 32."""
    key = first_hit(hits, (2, 3, 4, 0, 1))
    inner = first_hit(hits, (0, 1))
    tan_theta = np.tan(np.radians(THETA_ORIGIN_DEGREES + THETA_DEGREES_PER_UNIT * key[:, THETA]))
    zone = np.digitize(np.arcsinh(1 / tan_theta), _ZONE_ETA_EDGES)
    scale = tan_theta * np.where(hits[:, 0, MASK] == 0, *_ROAD_DPHI_UNITS)
    q_over_pt = np.where(inner[:, MASK] == 0, (inner[:, PHI] - key[:, PHI]) / scale, 0)
    from_straight = np.sign(q_over_pt) * np.digitize(np.abs(q_over_pt), _STRAIGHTNESS_EDGES)
    straightness = len(_STRAIGHTNESS_EDGES) + from_straight
    return np.stack([straightness, zone, np.rint(key[:, PHI] / 32)], axis=1, dtype=np.float32)


def first_hit(hits: np.ndarray, slots: Iterable[int]) -> np.ndarray:
    """(tracks, 7): the hit in the first of `slots` that has one."""
    order = np.array(list(slots))
    return hits[np.arange(len(hits)), order[hits[:, order, MASK].argmin(axis=1)]]
