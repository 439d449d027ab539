"""Fires muons into the endcaps and keeps those that make a track."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

import numpy as np

from hepnets.data.rows import Origins
from hepnets.errors import InputError
from hepnets.muons.simulator.digitisation import digitise, roads
from hepnets.muons.simulator.geometry import RINGS
from hepnets.muons.simulator.transport import crossings
from hepnets.muons.tracks import (
    BLOCK_TRACKS,
    CSC_SLOTS,
    MASK,
    MISSING_HIT,
    TABLE_SLOTS,
    Tracks,
    check_size,
    gather,
)

PT_RANGE_GEV = (2.0, 7000.0)
ETA_RANGE = (1.2, 2.5)
_PT_LIMITS_GEV = (1.0, 10_000.0)
_MIN_YIELD = 0.01
_MUONS_AT_ONCE = BLOCK_TRACKS // 2  # their working arrays fit a core's cache


def simulate(
    tracks: int,
    seed: int = 0,
    pt_range: tuple[float, float] = PT_RANGE_GEV,
    *,
    complete: bool = False,
) -> Tracks:
    """Simulate `tracks` tracks with hits in two CSC stations or more, fired flat in q/pT.

    `complete` selects as the study's table does: tracks with hits in ME1/1, ME2, ME3 and ME4,
    and those hits alone. With one seed, a smaller sample is the start of a larger one.
    """
    return gather(simulated_parts(tracks, seed, pt_range, complete), f"simulation with seed {seed}")


def simulated_parts(
    tracks: int, seed: int, pt_range: tuple[float, float], complete: bool
) -> Iterator[Tracks]:
    """The tracks of `simulate`, a few thousand at a time. The call itself checks the arguments."""
    check_size("the simulation", tracks)
    if seed < 0:
        raise InputError(f"seed must not be negative, but is {seed}")
    low, high = pt_range
    if not _PT_LIMITS_GEV[0] <= low <= high <= _PT_LIMITS_GEV[1]:
        raise InputError(
            f"the pT range is {low:g} to {high:g} GeV; expected the lower end first, and both "
            f"from {_PT_LIMITS_GEV[0]:g} to {_PT_LIMITS_GEV[1]:g} GeV"
        )

    def parts() -> Iterator[Tracks]:
        wanted = tracks
        for batch in count():
            part = _fire(np.random.default_rng([seed, batch]), low, high)
            if complete:
                part = _complete_tracks(part)
            if len(part) < _MIN_YIELD * _MUONS_AT_ONCE:
                raise InputError(
                    f"under {_MIN_YIELD:.0%} of muons with pT from {low:g} to {high:g} GeV "
                    "cross the steel and make a track; raise the pT range"
                )
            yield part[:wanted]
            wanted -= len(part)
            if wanted <= 0:
                return

    return parts()


def _fire(rng: np.random.Generator, low_gev: float, high_gev: float) -> Tracks:
    charge, endcap = rng.choice([-1, 1], (2, _MUONS_AT_ONCE))
    truth = np.array(
        [
            charge * rng.uniform(1 / high_gev, 1 / low_gev, _MUONS_AT_ONCE),
            rng.uniform(-np.pi, np.pi, _MUONS_AT_ONCE),
            endcap * rng.uniform(*ETA_RANGE, _MUONS_AT_ONCE),
        ],
        np.float32,
    )
    q_over_pt, phi, eta = truth
    planes = crossings(q_over_pt, phi, eta, {ring.middle_z_m for ring in RINGS}, rng)
    hits = digitise(planes, np.cosh(eta) / np.abs(q_over_pt), rng)
    me11, me12, *outer = hits[:, : len(CSC_SLOTS), MASK].T == 0
    found = np.sum([me11 | me12, *outer], axis=0) >= 2
    hits = hits[found]
    return Tracks(hits, roads(hits), truth.T[found], Origins.of_file("simulation", len(hits)))


def _complete_tracks(tracks: Tracks) -> Tracks:
    complete = tracks[np.flatnonzero(tracks.hits[:, TABLE_SLOTS, MASK].sum(axis=1) == 0)]
    hits = complete.hits[:, : len(CSC_SLOTS)]
    hits[:, CSC_SLOTS.index("ME1/2")] = MISSING_HIT
    return replace(complete, hits=hits)
