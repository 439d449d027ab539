"""The hits that an ntuple's tracks refer to, as the trigger's words in the slots of `Tracks`."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import awkward as ak
import numpy as np

from hepnets.data.rows import Fault
from hepnets.muons.readers.faults import FIELD_RANGES
from hepnets.muons.readers.ntuples.events import Objects
from hepnets.muons.tracks import FIELDS, MISSING_HIT, SLOTS

_CSC, _RPC, _GEM, _ME0 = 1, 2, 3, 4  # the trigger's numbers; 0 is the drift tubes
_NO_SLOT = -1
_SLOT_OF_KIND_AND_STATION = {
    **{(_CSC, station): f"ME{station}" for station in (2, 3, 4)},
    **{(_RPC, station): f"RE{station}" for station in (1, 2, 3, 4)},
    **{(_CSC, 1): "ME1/2", (_GEM, 1): "GE1/1", (_GEM, 2): "GE2/1", (_ME0, 1): "ME0"},
}
_RANGES = {name: FIELD_RANGES[FIELDS.index(name)] for name in ("phi", "theta", "time", "ring")} | {
    "station": (1, 4),
    "chamber": (1, 36),
    "pattern": (2, 10),
}


class TrackHits(NamedTuple):
    hits: np.ndarray  # (tracks, 12, 7)
    is_copy: np.ndarray  # whether all of a track's hits are the neighbouring sector's
    faults: list[Fault]


def track_hits(tracks: Objects, hits: Objects) -> TrackHits:
    """If a track names two hits for one slot, as ntuplizers do with twins, the last is taken."""
    track, index = _references(tracks)
    event = tracks.event[track]
    is_there = (index >= 0) & (index < hits.counts[event])
    faults = list(_as_fault("a track refers to a hit that its event lacks", track[~is_there]))
    track, place = track[is_there], (hits.starts[event] + index)[is_there]
    used = {name: column[place] for name, column in hits.columns.items()}

    kind = _kinds(used)
    is_csc, station, ring = kind == _CSC, used["station"], used["ring"]
    for name, (low, high) in _RANGES.items():
        checked = is_csc if name == "pattern" else is_csc | (kind == _RPC)
        bad = checked & ((used[name] < low) | (used[name] > high))
        faults += out_of_range(hits.branches[name], track[bad], used[name][bad], f"{low} to {high}")

    slot = np.full(len(track), _NO_SLOT)
    for (its_kind, its_station), name in _SLOT_OF_KIND_AND_STATION.items():
        slot[(kind == its_kind) & (station == its_station)] = SLOTS.index(name)
    slot[is_csc & (station == 1) & np.isin(ring, (1, 4))] = SLOTS.index("ME1/1")
    used["bend"] = np.where(is_csc, pattern_bend(used["pattern"], tracks["endcap"][track]), 0)
    used["front"] = is_front(station, ring, used["chamber"])
    used["mask"] = np.zeros(len(track))
    words = np.stack([used[name] for name in FIELDS], axis=1, dtype=np.float32)
    slotted, has_slot = np.tile(MISSING_HIT, (len(tracks), len(SLOTS), 1)), slot != _NO_SLOT
    slotted[track[has_slot], slot[has_slot]] = words[has_slot]

    if "mode_neighbor" in tracks:
        return TrackHits(slotted, tracks["mode_neighbor"] == tracks["mode"], faults)
    own, neighbours = (np.bincount(track, used["neighbor"] == n, len(tracks)) for n in (0, 1))
    return TrackHits(slotted, (own == 0) & (neighbours > 0), faults)


def pattern_bend(pattern: np.ndarray, endcap: np.ndarray) -> np.ndarray:
    """The bend of a Run-2 pattern number, from −4 to 4, with the sign of dφ/d|z|."""
    is_odd = pattern % 2
    return (10 + is_odd - pattern) // 2 * np.where(is_odd, endcap, -endcap)


def is_front(station: np.ndarray, ring: np.ndarray, chamber: np.ndarray) -> np.ndarray:
    """Neighbouring chambers alternate, except in ring 3 of station 1, where none overlap."""
    return ((chamber % 2 == 0) == (station <= 2)) & ~((station == 1) & (ring == 3))


def out_of_range(
    branch: str, rows: np.ndarray, values: Sequence | np.ndarray, expected: str
) -> Iterator[Fault]:
    """The fault, if any, of the tracks in `rows`, which have these bad `values`."""
    if len(rows):
        detail = f"{branch} is {values[0]:g}; expected {expected}"
        yield from _as_fault(f"{branch} is out of range", rows, detail)


def _as_fault(cause: str, rows: np.ndarray, detail: str = "") -> Iterator[Fault]:
    if len(rows):
        yield Fault(cause, np.unique(rows), detail)


def _references(tracks: Objects) -> tuple[np.ndarray, np.ndarray]:
    """For each reference in order: its track, and the hit's index in the event."""
    if "iHit" in tracks:
        counts = ak.num(tracks["iHit"]).to_numpy()
        return np.arange(len(tracks)).repeat(counts), ak.flatten(tracks["iHit"]).to_numpy()
    index = np.column_stack([tracks[f"hitref{station}"] for station in (1, 2, 3, 4)])
    return np.nonzero(index != -1)[0], index[index != -1]


def _kinds(hits: dict[str, np.ndarray]) -> np.ndarray:
    if "type" in hits:
        return hits["type"]
    flags = {"isCSC": _CSC, "isRPC": _RPC, "isGEM": _GEM}
    return np.sum([(hits[name] == 1) * kind for name, kind in flags.items() if name in hits], 0)
