"""Steps muons along z through the field and the material of one endcap."""

import math
from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hepnets.muons.simulator.field import CENTRAL_TESLA, PLANES_Z_M, field_tesla

_GEV_PER_TESLA_METRE = 0.299792
_MAX_STEP_M = 0.35
_VERTEX_SPREAD_M = 0.04
_STOPPED_GEV = 0.15
_MIN_COS_THETA = 0.2  # a muon that turns further sideways has left the endcap
# Highland's 13.6 MeV, with its logarithmic term taken for a hundred radiation lengths.
_SCATTERING_GEV = 0.0136 * (1 + 0.038 * math.log(100))


class Absorber(NamedTuple):
    z_start_m: float
    z_end_m: float
    loss_gev_per_m: float
    radiation_length_m: float
    outer_radius_m: float = math.inf


ABSORBERS = (
    Absorber(3.2, 5.2, 0.95, 0.02),  # the calorimeters
    Absorber(6.3, 7.3, 1.3, 0.0176, outer_radius_m=2.63),  # the nose of the yoke
    Absorber(7.3, 7.9, 1.3, 0.0176),
    Absorber(8.5, 9.1, 1.3, 0.0176),
    Absorber(9.75, 10.0, 1.3, 0.0176),
)


class Crossing(NamedTuple):
    """Where muons pass a plane of constant z, and their slopes there."""

    z_m: float
    arrived: np.ndarray
    r_m: np.ndarray
    phi_degrees: np.ndarray
    r_per_m: np.ndarray
    phi_degrees_per_m: np.ndarray


def crossings(
    q_over_pt: np.ndarray,
    phi: np.ndarray,
    eta: np.ndarray,
    planes_z_m: Collection[float],
    rng: np.random.Generator,
    absorbers: Collection[Absorber] = ABSORBERS,
    dxy_m: np.ndarray | None = None,
) -> Iterator[Crossing]:
    """Follow muons from the beam spot, or from `dxy_m` beside it, through each plane in turn.

    The endcaps are mirror images, so the sign of η plays no part.
    """
    cosh_eta = np.cosh(eta)
    direction = np.stack([np.cos(phi), np.sin(phi), np.sinh(np.abs(eta))]) / cosh_eta
    momentum = cosh_eta / np.abs(q_over_pt)
    charge = np.sign(q_over_pt)
    vertex_z = _VERTEX_SPREAD_M * rng.standard_normal(len(phi), np.float32)
    position = -vertex_z * direction[:2] / direction[2]
    if dxy_m is not None:
        # A decay in flight is about as far off along the beam as across it.
        displaced_z = np.abs(dxy_m) * rng.standard_normal(len(phi), np.float32)
        shift, direction = _helix_to_zero(q_over_pt, phi, direction, dxy_m, displaced_z)
        position += shift
    alive = np.ones(len(phi), bool)

    for start, end in pairwise(_step_ends(planes_z_m, absorbers)):
        # Drift half a step, turn, and drift the other half: exact to second order.
        half_step, middle = (end - start) / 2, (start + end) / 2
        position += half_step * direction[:2] / direction[2]
        radius = np.sqrt(position[0] ** 2 + position[1] ** 2).clip(min=1e-4)
        path_m = (end - start) / direction[2]
        loss: np.ndarray | float = 0.0
        for absorber in absorbers:
            if absorber.z_start_m < middle < absorber.z_end_m:
                inside_m = path_m * (radius < absorber.outer_radius_m)
                loss = absorber.loss_gev_per_m / 2 * inside_m
                momentum = (momentum - loss).clip(min=_STOPPED_GEV)
                angle = _SCATTERING_GEV / momentum * np.sqrt(inside_m / absorber.radiation_length_m)
                direction = _scattered(direction, angle, rng)
        br, bz = field_tesla(radius, middle)
        field = np.stack([*(position * (br / radius)), bz])
        direction = _turned(direction, field * (_GEV_PER_TESLA_METRE * charge * path_m / momentum))
        momentum = (momentum - loss).clip(min=_STOPPED_GEV)
        alive &= (momentum > _STOPPED_GEV) & (direction[2] > _MIN_COS_THETA)
        direction[:, ~alive] = [[0], [0], [1]]  # parked, so that their numbers stay finite
        position += half_step * direction[:2] / direction[2]
        if end in planes_z_m:
            yield _crossing(end, alive.copy(), position, direction)


def _helix_to_zero(
    q_over_pt: np.ndarray,
    phi: np.ndarray,
    direction: np.ndarray,
    dxy_m: np.ndarray,
    z_m: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The position and direction at z = 0 of muons that are nearest to the beam at `z_m`."""
    sin_theta = np.hypot(direction[0], direction[1])
    arc_m = -z_m * sin_theta / direction[2]
    turn = -_GEV_PER_TESLA_METRE * CENTRAL_TESLA * q_over_pt * arc_m
    chord_m, heading = arc_m * np.sinc(turn / (2 * np.pi)), phi + turn / 2
    x = chord_m * np.cos(heading) - dxy_m * np.sin(phi)
    y = chord_m * np.sin(heading) + dxy_m * np.cos(phi)
    turned = [sin_theta * np.cos(phi + turn), sin_theta * np.sin(phi + turn), direction[2]]
    return np.stack([x, y]), np.stack(turned)


def _step_ends(planes_z_m: Collection[float], absorbers: Collection[Absorber]) -> list[float]:
    """The z at which steps end. None straddles a chamber, an absorber's face or a field plane."""
    faces = [z for absorber in absorbers for z in (absorber.z_start_m, absorber.z_end_m)]
    stops = sorted(z for z in {*planes_z_m, *faces, *PLANES_Z_M} if z <= max(planes_z_m))
    ends = [stops[0]]
    for start, end in pairwise(stops):
        ends += np.linspace(start, end, math.ceil((end - start) / _MAX_STEP_M) + 1)[1:].tolist()
    return ends


def _turned(direction: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """Boris's rotation, which keeps a direction's length: du = u × rotation."""
    half = rotation / 2
    midway = direction + _cross(direction, half)
    return direction + _cross(midway, half) * (2 / (1 + (half * half).sum(axis=0)))


def _cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The cross product along the first axis, several times as fast as `np.cross`."""
    return np.stack([a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2] for i in range(3)])


def _scattered(direction: np.ndarray, angle: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Multiple scattering: a Gaussian kick of width `angle` in each transverse direction."""
    kicked = direction + angle * rng.standard_normal(direction.shape, np.float32)
    return kicked / np.sqrt((kicked * kicked).sum(axis=0))


def _crossing(
    z_m: float, arrived: np.ndarray, position: np.ndarray, direction: np.ndarray
) -> Crossing:
    (x, y), (x_per_m, y_per_m) = position, direction[:2] / direction[2]
    radius = np.sqrt(x * x + y * y)
    return Crossing(
        z_m,
        arrived,
        radius,
        np.degrees(np.arctan2(y, x)),
        (x * x_per_m + y * y_per_m) / radius,
        np.degrees((x * y_per_m - y * x_per_m) / radius**2),
    )
