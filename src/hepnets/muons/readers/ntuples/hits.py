"""The hits that an ntuple's tracks refer to, as the trigger's words in the slots of `Tracks`."""

from functools import cache
from typing import NamedTuple

import awkward as ak
import numpy as np

from hepnets.data.rows import Columns, Fault
from hepnets.muons.readers.faults import FIELD_RANGES
from hepnets.muons.readers.ntuples.events import Objects
from hepnets.muons.tracks import FIELDS, MASK, MISSING_HIT, SLOTS, STATION_SLOTS

_CSC, _RPC, _GEM, _ME0 = 1, 2, 3, 4  # the trigger's numbers; 0 is the drift tubes
_NO_SLOT = -1
_RANGES = {name: FIELD_RANGES[FIELDS.index(name)] for name in ("phi", "theta", "time", "ring")}
_RANGES |= {"station": (1, 4), "chamber": (1, 36), "pattern": (2, 10)}


class TrackHits(NamedTuple):
    hits: np.ndarray  # (tracks, 12, 7)
    is_copy: np.ndarray  # whether all of a track's hits are the neighbouring sector's
    faults: list[Fault]


def track_hits(tracks: Objects, hits: Objects) -> TrackHits:
    """If a track names two hits for one slot, as ntuplizers do with twins, the last is taken."""
    track, index = _references(tracks)
    event = tracks.event[track]
    is_there = (index >= 0) & (index < hits.counts[event])
    bad = {"a track refers to a hit that its event lacks": track[~is_there]}
    track, place = track[is_there], (hits.starts[event] + index)[is_there]
    used = {name: column[place] for name, column in hits.columns.items()}

    kind = _kinds(used)
    is_csc, station, ring = kind == _CSC, used["station"], used["ring"]
    for name, (low, high) in _RANGES.items():
        checked = is_csc if name == "pattern" else is_csc | (kind == _RPC)
        is_outside = checked & ((used[name] < low) | (used[name] > high))
        bad[f"{hits.branches[name]} is outside {low} to {high}"] = track[is_outside]
    faults = [Fault(cause, np.unique(rows)) for cause, rows in bad.items() if len(rows)]

    used["bend"] = _pattern_bend(used["pattern"], tracks["endcap"][track]) * is_csc
    used["front"] = _is_front(station, ring, used["chamber"])
    slot = _slot_table()[kind.clip(0, 5), station.clip(0, 5), ring.clip(0, 5)]
    slotted = _slotted(used, track, slot, len(tracks))

    if "mode_neighbor" in tracks:
        return TrackHits(slotted, tracks["mode_neighbor"] == tracks["mode"], faults)
    own, neighbours = (np.bincount(track, used["neighbor"] == n, len(tracks)) for n in (0, 1))
    return TrackHits(slotted, (own == 0) & (neighbours > 0), faults)


def _slotted(hits: Columns, track: np.ndarray, slot: np.ndarray, tracks: int) -> np.ndarray:
    words = np.zeros((len(FIELDS), len(track) + 1), np.float32)
    words[:MASK, :-1], words[:, -1] = [hits[name] for name in FIELDS[:MASK]], MISSING_HIT
    chosen = np.full((tracks, len(SLOTS) + 1), -1, np.int32)  # a spare slot takes `_NO_SLOT`
    chosen[track, slot] = np.arange(len(track))
    return words.T.copy().take(chosen[:, :-1], axis=0)


def _pattern_bend(pattern: np.ndarray, endcap: np.ndarray) -> np.ndarray:
    """The bend of a Run-2 pattern number, from −4 to 4, with the sign of dφ/d|z|."""
    is_odd = pattern % 2
    return (10 + is_odd - pattern) // 2 * np.where(is_odd, endcap, -endcap)


def _is_front(station: np.ndarray, ring: np.ndarray, chamber: np.ndarray) -> np.ndarray:
    """Neighbouring chambers alternate, except in ring 3 of station 1, where none overlap."""
    return ((chamber % 2 == 0) == (station <= 2)) & ~((station == 1) & (ring == 3))


@cache
def _slot_table() -> np.ndarray:
    """The slot of each kind, station and ring from 0 to 5."""
    table = np.full((6, 6, 6), _NO_SLOT, np.int8)
    for station, (*cscs, rpc) in enumerate(STATION_SLOTS, 1):
        table[_CSC, station], table[_RPC, station] = cscs[-1], rpc
    table[_CSC, 1, [1, 4]] = SLOTS.index("ME1/1")
    table[_GEM, 1], table[_GEM, 2], table[_ME0, 1] = map(SLOTS.index, ("GE1/1", "GE2/1", "ME0"))
    return table


def _references(tracks: Objects) -> tuple[np.ndarray, np.ndarray]:
    """For each reference in order: its track, and the hit's index in the event."""
    if "iHit" in tracks:
        counts = ak.num(tracks["iHit"]).to_numpy()
        return np.arange(len(tracks)).repeat(counts), ak.flatten(tracks["iHit"]).to_numpy()
    index = np.column_stack([tracks[f"hitref{station}"] for station in (1, 2, 3, 4)]).ravel()
    places = np.flatnonzero(index != -1)
    return places // 4, index[places]


def _kinds(hits: Columns) -> np.ndarray:
    if "type" in hits:
        return hits["type"]
    flags = {"isCSC": _CSC, "isRPC": _RPC, "isGEM": _GEM}
    return np.sum([(hits[name] == 1) * kind for name, kind in flags.items() if name in hits], 0)
