"""Fires muons into the endcaps and keeps those that make a track."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

import numpy as np

from hepnets.data.rows import Origins
from hepnets.errors import InputError, check_choice
from hepnets.muons.simulator import run2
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
    modes_of,
)

PT_RANGES_GEV = {"ideal": (2.0, 7000.0), "run2": (1.0, 7000.0)}  # each detector's default
ETA_RANGE = (1.2, 2.5)
_PT_LIMITS_GEV = (1.0, 10_000.0)
_DXY_LIMITS_CM = (-150.0, 150.0)
_MIN_YIELD = 0.01
_MUONS_AT_ONCE = BLOCK_TRACKS // 2  # their working arrays fit a core's cache

Range = tuple[float, float]


def simulate(
    tracks: int,
    seed: int = 0,
    pt_range: Range | None = None,
    *,
    complete: bool = False,
    detector: str = "ideal",
    dxy_range: Range | None = None,
) -> Tracks:
    """Simulate `tracks` tracks with hits in two stations or more, fired flat in q/pT.

    The "ideal" detector gives the study's words. "run2" gives the trigger's, and is as rough as
    CMS was in 2017. With `dxy_range`, in cm, the muons miss the beam by so much, on either side.
    `complete` selects as the study's table does: tracks with hits in ME1/1, ME2, ME3 and ME4,
    and those hits alone. With one seed, a smaller sample is the start of a larger one.
    """
    parts = simulated_parts(tracks, seed, pt_range, complete, detector, dxy_range)
    return gather(parts, f"simulation with seed {seed}")


def simulated_parts(
    tracks: int,
    seed: int,
    pt_range: Range | None,
    complete: bool,
    detector: str = "ideal",
    dxy_range: Range | None = None,
) -> Iterator[Tracks]:
    """The tracks of `simulate`, a few thousand at a time. The call itself checks the arguments."""
    check_size("the simulation", tracks)
    check_choice("detector", detector, PT_RANGES_GEV)
    if seed < 0:
        raise InputError(f"seed must not be negative, but is {seed}")
    if complete and detector != "ideal":
        raise InputError(f"complete tracks are the study's, which the detector {detector} lacks")
    low, high = pt_range = PT_RANGES_GEV[detector] if pt_range is None else pt_range
    _check_range("pT", pt_range, _PT_LIMITS_GEV, "GeV")
    if dxy_range is not None:
        _check_range("dxy", dxy_range, _DXY_LIMITS_CM, "cm")

    def parts() -> Iterator[Tracks]:
        wanted = tracks
        for batch in count():
            part = _fire(np.random.default_rng([seed, batch]), pt_range, detector, dxy_range)
            if complete:
                part = _complete_tracks(part)
            if len(part) < _MIN_YIELD * _MUONS_AT_ONCE:
                raise InputError(
                    f"under {_MIN_YIELD:.0%} of muons with pT from {low:g} to {high:g} GeV "
                    "cross the steel and make a track; raise the pT range"
                )
            origins = Origins.of_file("simulation", len(part), tracks - wanted)
            yield replace(part, origins=origins)[:wanted]
            wanted -= len(part)
            if wanted <= 0:
                return

    return parts()


def _check_range(name: str, given: Range, limits: Range, unit: str) -> None:
    if not limits[0] <= given[0] <= given[1] <= limits[1]:
        raise InputError(
            f"the {name} range is {given[0]:g} to {given[1]:g} {unit}; expected the lower end "
            f"first, and both from {limits[0]:g} to {limits[1]:g} {unit}"
        )


def _fire(
    rng: np.random.Generator, pt_range: Range, detector: str, dxy_range: Range | None
) -> Tracks:
    charge, endcap = rng.choice([-1, 1], (2, _MUONS_AT_ONCE))
    truth = np.array(
        [
            charge * rng.uniform(1 / pt_range[1], 1 / pt_range[0], _MUONS_AT_ONCE),
            rng.uniform(-np.pi, np.pi, _MUONS_AT_ONCE),
            endcap * rng.uniform(*ETA_RANGE, _MUONS_AT_ONCE),
        ],
        np.float32,
    )
    q_over_pt, phi, eta = truth
    dxy_cm = None
    if dxy_range is not None:
        side = rng.choice([-1, 1], _MUONS_AT_ONCE)
        dxy_cm = (side * rng.uniform(*dxy_range, _MUONS_AT_ONCE)).astype(np.float32)
    planes_z_m = {ring.middle_z_m for ring in (RINGS if detector == "ideal" else run2.RINGS)}
    dxy_m = None if dxy_cm is None else dxy_cm / 100
    planes = crossings(q_over_pt, phi, eta, planes_z_m, rng, dxy_m=dxy_m)
    momentum_gev = np.cosh(eta) / np.abs(q_over_pt)
    origins = Origins.of_file("simulation", _MUONS_AT_ONCE)
    if detector == "ideal":
        hits = digitise(planes, momentum_gev, rng)
        fired = Tracks(hits, roads(hits), truth.T, origins, dxy_cm=dxy_cm)
        modes = modes_of(hits[:, : len(CSC_SLOTS)])
    else:
        hits, sector, misalignment = run2.digitise(planes, momentum_gev, rng)
        fired = Tracks(
            hits,
            np.zeros((_MUONS_AT_ONCE, 3), np.float32),
            truth.T,
            origins,
            words="trigger",
            endcap=endcap.astype(np.int8),
            sector=sector,
            dxy_cm=np.zeros_like(phi) if dxy_cm is None else dxy_cm,
            misalignment=misalignment,
        )
        modes = fired.mode
    return fired[np.flatnonzero(np.bitwise_count(modes) >= 2)]


def _complete_tracks(tracks: Tracks) -> Tracks:
    complete = tracks[np.flatnonzero(tracks.hits[:, TABLE_SLOTS, MASK].sum(axis=1) == 0)]
    hits = complete.hits[:, : len(CSC_SLOTS)]
    hits[:, CSC_SLOTS.index("ME1/2")] = MISSING_HIT
    return replace(complete, hits=hits)
