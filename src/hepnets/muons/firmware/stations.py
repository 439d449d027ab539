"""The first step of the fixed logic: from either kind of ports to one hit a station."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hepnets.export.firmware.wiring import (
    Format,
    Wires,
    clipped,
    input_words,
    joined,
    looked_up,
    tabulated,
    where,
)
from hepnets.layers import Tensor
from hepnets.muons.alignment import Alignment
from hepnets.muons.firmware.ports import HIT_WORDS, HITS, MuonPorts
from hepnets.muons.stand_ins import RPC_RING

STATIONS = 4
RING_BITS = 3
_PHI, _THETA, _BEND = Format(False, 13), Format(False, 7), Format(True, 6)
_PHI_CELL_UNITS, _PHI_CELL_BITS = 1024, 3  # an offset is constant over 17°
_ME11_RINGS, _LAST_RING = (1, 4), 4


@dataclass(frozen=True)
class Stations:
    """Each signal has a value for each station, and means nothing where `valid` is 0."""

    words: Tensor
    is_known: Wires  # one bit: whether training saw tracks with these hits
    valid: Wires
    phi: Wires
    theta: Wires
    bend: Wires
    ring: Wires  # `RPC_RING` for an RPC
    front: Wires

    @classmethod
    def from_ports(cls, ports: MuonPorts) -> Self:
        placeholder, words = input_words(ports.inputs)
        hits, each = len(HITS[ports.words]), len(HIT_WORDS[ports.words])
        valid, phi, theta, bend, ring, front, *rpc = (
            words[field : hits * each : each] for field in range(each)
        )
        bits = valid @ 2.0 ** np.arange(hits)[:, None]
        is_known = looked_up(bits, np.isin(np.arange(2**hits), ports.known))
        if ports.words == "study":
            held = (phi, _PHI), (theta, _THETA), (clipped(bend, _BEND), _BEND)
            phi, theta, bend = (_one_me1(valid[0], *signal) for signal in held)
            ring, front = _narrow_me1(valid[0], ring, RING_BITS), _narrow_me1(valid[0], front, 1)
            valid = joined([tabulated(np.maximum, (valid[0], 1), (valid[1], 1)), valid[2:]])
        else:
            ring = tabulated(_marked_ring, (ring, RING_BITS), (rpc[0], 1))
        if ports.offsets:
            phi -= _offsets(Alignment(np.array(ports.offsets)), words[-2], words[-1], ring, phi)
        return cls(placeholder, is_known, valid, phi, theta, bend, ring, front)


def _one_me1(has_me11: Wires, of_slots: Wires, held_in: Format) -> Wires:
    """The study has two slots for station 1. Where both have a hit, ME1/1 sees more bending."""
    chosen = where(joined([has_me11, has_me11 * -1 + 1]), of_slots[:2], held_in)
    # No sum can overflow, but the converters cannot know that.
    return joined([clipped(chosen.sum(), held_in, overflow_mode="WRAP"), of_slots[2:]])


def _narrow_me1(has_me11: Wires, of_slots: Wires, bits: int) -> Wires:
    """The same as a table. alkaid 0.8.2 makes a constant of a sum that is wrapped to one bit."""
    chosen = tabulated(np.where, (has_me11, 1), (of_slots[0], bits), (of_slots[1], bits))
    return joined([chosen, of_slots[2:]])


def _marked_ring(ring: np.ndarray, is_rpc: np.ndarray) -> np.ndarray:
    return np.where(is_rpc, RPC_RING, ring.clip(1, _LAST_RING))


def _offsets(alignment: Alignment, endcap: Wires, sector: Wires, ring: Wires, phi: Wires) -> Wires:
    """Each station's offset of φ, rounded, from a table."""
    # Its top bits, in two steps since a constant has only seven bits of fraction.
    cell = clipped(phi * (32 / _PHI_CELL_UNITS), Format(False, _PHI_CELL_BITS + 5, -5)) * (1 / 32)

    def of_station(station: int) -> Wires:
        def offset(
            cell: np.ndarray, sector: np.ndarray, is_minus: np.ndarray, ring: np.ndarray
        ) -> np.ndarray:
            slot = station + 1 if station else np.where(np.isin(ring, _ME11_RINGS), 0, 1)
            centre = (cell + 0.5) * _PHI_CELL_UNITS
            return alignment.offsets(0.5 - is_minus, sector, slot, ring.clip(0, _LAST_RING), centre)

        place = (cell[station], _PHI_CELL_BITS), (sector, 3), (endcap, 1)
        return tabulated(offset, *place, (ring[station], RING_BITS))

    return joined([of_station(station) for station in range(STATIONS)])
