"""One hit a station, as the trigger has it: an RPC's hit takes the place of a missing CSC's."""

from dataclasses import replace
from types import ModuleType
from typing import Any

import numpy as np

from hepnets.muons.tracks import CSC_SLOTS, FIELDS, MASK, RING, SLOTS, Tracks

RPC_RING = 0  # marks a stand-in; no CSC has this ring
STATION_OF_SLOT = np.array([0, 0, 1, 2, 3])  # for `CSC_SLOTS`, counted from 0
_RPCS = slice(SLOTS.index("RE1"), SLOTS.index("RE4") + 1)
_ALL_BUT_RING = (np.arange(len(FIELDS)) != RING).astype(np.float32)


def station_hits(hits: Any, xp: ModuleType = np) -> Any:
    """Trigger words (tracks, 12, 7) → the five CSC slots, with the stand-ins in them.

    RE1 goes into the slot of ME1/2. For tensors, `xp` is `keras.ops`.
    """
    me11, others = hits[:, :1], hits[:, 1 : len(CSC_SLOTS)]
    lacks_me1 = me11[..., MASK:] * others[:, :1, MASK:]
    lacks_csc = xp.concatenate([lacks_me1, others[:, 1:, MASK:]], axis=1) != 0
    stand_ins = xp.multiply(hits[:, _RPCS], _ALL_BUT_RING)
    return xp.concatenate([me11, xp.where(lacks_csc, stand_ins, others)], axis=1)


def copied_hits(tracks: Tracks, slots: int) -> np.ndarray:
    """The first `slots` slots, as a model's first layer leaves them."""
    hits = tracks.slot_hits(slots).copy()
    if tracks.words == "trigger":
        hits[:, : len(CSC_SLOTS)] = station_hits(tracks.hits)
    return hits


def with_stand_ins(tracks: Tracks) -> Tracks:
    """The same of whole tracks. The study's words have no stand-ins."""
    if tracks.words == "study":
        return tracks
    return replace(tracks, hits=copied_hits(tracks, len(SLOTS)))
