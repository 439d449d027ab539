"""The second step of the fixed logic: what the students know of a track."""

import math
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np

from hepnets.export.firmware.circuit import Features
from hepnets.export.firmware.wiring import (
    BIT,
    Format,
    Wires,
    clipped,
    is_negative,
    joined,
    looked_up,
    quick_sum,
    tabulated,
    where,
)
from hepnets.muons.firmware.ports import MuonPorts
from hepnets.muons.firmware.stations import RING_BITS, STATIONS, Stations
from hepnets.muons.stand_ins import RPC_RING

INNER, OUTER = np.transpose(list(combinations(range(STATIONS), 2)))
_PAIRS_OF_MODE = np.array([math.comb(mode.bit_count(), 2) for mode in range(2**STATIONS)])
_THETA_PRECEDENCE = [1, 2, 3]  # not station 1, where tilted wires blur θ

# asinh is linear below its knee, and logarithmic above. One unit of it has 16 steps.
_PHI_KNEE, _BEND_KNEE, _STEPS = 8, 4, 16
# Signed values are raised by half their range, so that 0 can mark a missing hit.
_RAISED_BITS = 8
_RAISED_ZERO = 2 ** (_RAISED_BITS - 1)
_D_THETA = Format(True, 4)


@dataclass(frozen=True)
class Track:
    """A track mirrored so that it bends one way.

    Whatever depends on a missing hit is zero. Each feature is of order one.
    """

    stations: Stations
    mirrored: Wires  # one bit
    both_valid: Wires  # a bit for each pair of stations
    of_track: Features  # θ, and whether ME1/1a has a hit
    of_pairs: Features  # Δφ and Δθ
    of_stations: Features  # the bend; and whether the hit is there, in front, far out or an RPC's

    @classmethod
    def from_ports(cls, ports: MuonPorts) -> Self:
        hits = Stations.from_ports(ports)
        valid = hits.valid
        both = tabulated(np.minimum, (valid[INNER], 1), (valid[OUTER], 1))
        turns = _raised_asinh(both, hits.phi[OUTER] - hits.phi[INNER], _PHI_KNEE, bits=10)
        bends = _raised_asinh(valid, hits.bend, _BEND_KNEE, bits=7 if ports.words == "study" else 4)
        pairs = looked_up(valid @ 2.0 ** np.arange(STATIONS)[:, None], _PAIRS_OF_MODE)
        mirrored = is_negative(quick_sum(joined([turns, pairs * -_RAISED_ZERO])))
        d_theta = clipped(hits.theta[OUTER] - hits.theta[INNER], _D_THETA)

        def folded(raised: Wires) -> tuple[Wires, Format]:
            signed = tabulated(_signed, (raised, _RAISED_BITS), (mirrored, 1))
            return signed * (1 / _STEPS), Format(True, 3, 4)

        def in_rings(*rings: int) -> Wires:
            words = (hits.ring, RING_BITS), (valid, 1)
            return tabulated(lambda ring, valid: valid * np.isin(ring, rings), *words)

        flags = [valid, where(valid, hits.front, BIT), in_rings(2, 3)]
        if ports.words == "trigger":
            flags.append(in_rings(RPC_RING))
        return cls(
            hits,
            mirrored,
            both,
            of_track=[(_theta(hits) * (1 / 32) - 1, Format(True, 2, 5)), (in_rings(4)[0], BIT)],
            of_pairs=[folded(turns), (where(both, d_theta, _D_THETA) * 0.25, Format(True, 2, 2))],
            of_stations=[folded(bends), *((flag, BIT) for flag in flags)],
        )


def _raised_asinh(valid: Wires, values: Wires, knee: int, bits: int) -> Wires:
    """It is constant beyond the signed numbers of so many bits."""
    half = 2 ** (bits - 1)
    table = _RAISED_ZERO + _STEPS * np.arcsinh(np.arange(-half, half) / knee)
    return where(valid, looked_up(values + half, table), Format(False, _RAISED_BITS))


def _signed(raised: np.ndarray, mirrored: np.ndarray) -> np.ndarray:
    return (raised > 0) * (raised - _RAISED_ZERO) * (1 - 2 * mirrored)


def _theta(hits: Stations) -> Wires:
    """That of the first hit beyond station 1. Every track of two stations has one."""
    ranked = hits.valid[_THETA_PRECEDENCE]
    is_first = clipped(ranked - ranked @ np.triu(np.ones((len(ranked),) * 2), 1), BIT)
    word = Format(False, 7)
    first = where(is_first, hits.theta[_THETA_PRECEDENCE], word)
    return clipped(first.sum(), word, overflow_mode="WRAP")
