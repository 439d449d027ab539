"""The rate in kHz, from events that no trigger chose. It needs no truth."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Self

import numpy as np

from hepnets.core.files import Json
from hepnets.data.sources import Screened, Source
from hepnets.errors import InputError
from hepnets.muons.judging.binned import fraction
from hepnets.muons.judging.trigger import MAIN_THRESHOLD_GEV, saved_cuts
from hepnets.muons.tracks import Tracks
from hepnets.reporting.bootstrap import ratio

ORBIT_KHZ = 11.2456
SINGLE_MUON_MODES = (11, 13, 14, 15)  # station 1 and two more, as the single-muon trigger asks
_MOST_BUNCHES = 3564  # the places in the LHC's ring
_ENTRY, _EVENTS, _BUNCHES = "entry", "zero-bias events", "colliding bunches"


@dataclass(frozen=True, eq=False)
class Events:
    """The digest of zero-bias tracks, which follow each other event by event."""

    begins_event: np.ndarray  # (tracks,) bool
    mode: np.ndarray
    trigger_pt_gev: np.ndarray
    events: int  # in all the files, with or without a track
    bunches: int

    @classmethod
    def of(cls, block: Tracks) -> Self:
        """The block holds whole events of one of the `sources`."""
        begins_event = np.diff(block.kept[_ENTRY], prepend=-1) != 0
        counts = (int(block.kept[name][0]) for name in (_EVENTS, _BUNCHES))
        return cls(begins_event, block.mode, block.optional["trigger_pt_gev"], *counts)

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        names = ("begins_event", "mode", "trigger_pt_gev")
        joined: Json = {name: np.concatenate([getattr(p, name) for p in parts]) for name in names}
        return replace(parts[0], **joined)

    def __len__(self) -> int:
        return len(self.mode)


def are_zero_bias(block: Tracks) -> bool:
    return _BUNCHES in block.kept


def sources(files: Sequence[Source[Tracks]], bunches: int) -> list[Source[Tracks]]:
    """The same files, with what `Events` needs among the kept columns of their tracks."""
    if isinstance(bunches, bool) or not (
        isinstance(bunches, Integral) and 1 <= bunches <= _MOST_BUNCHES
    ):
        raise InputError(
            f"zero_bias is the number of colliding bunches, 1 to {_MOST_BUNCHES}, not {bunches!r}"
        )
    total = 0
    for file in files:
        if (events := file.events()) is None:
            raise InputError(f"{file.path}: holds tracks alone; a rate needs an ntuple's events")
        total += events
    constants = {_EVENTS: total, _BUNCHES: bunches}
    return [replace(file, read=partial(_marked, file.read, constants)) for file in files]


def _marked(
    read: Callable[[], Iterator[Screened[Tracks]]], constants: dict[str, int]
) -> Iterator[Screened[Tracks]]:
    for block in read():
        kept: Json = {name: np.full(len(block.rows), value) for name, value in constants.items()}
        kept[_ENTRY] = block.entries
        yield block._replace(rows=replace(block.rows, kept=kept))


def judge(events: Events, predicted_gev: np.ndarray, calibration: Json) -> Json:
    """The model's rates at its cuts, and the deployed trigger's at the nominal thresholds.

    The single figures are those of all tracks at 22 GeV.
    """
    thresholds, cuts = calibration["threshold_gev"], saved_cuts(calibration)[0]
    tracks = {"all": np.ones(len(events), bool)}
    tracks["single_muon"] = np.isin(events.mode, SINGLE_MUON_MODES)
    curves = {
        name: _rates(events, predicted_gev, is_taken, cuts, thresholds)
        for name, is_taken in tracks.items()
    }
    place = thresholds.index(MAIN_THRESHOLD_GEV)
    return {
        "tracks": len(events),
        "unpredicted": int(np.isnan(predicted_gev).sum()),
        "events": events.events,
        "bunches": events.bunches,
        **{name: values[place] for name, values in curves["all"].items()},
        "zero_bias": {"threshold_gev": thresholds, "cut_gev": cuts.tolist(), **curves},
    }


def _rates(
    events: Events,
    predicted_gev: np.ndarray,
    is_taken: np.ndarray,
    cuts: np.ndarray,
    thresholds: Sequence[int],
) -> Json:
    """An event counts once, by the hardest of its tracks that are taken."""
    starts = np.flatnonzero(events.begins_event)
    ours, theirs = (
        np.fmax.reduceat(np.where(is_taken, pt_gev, np.nan), starts)
        for pt_gev in (predicted_gev, events.trigger_pt_gev)
    )
    verdicts = ((ours >= cut, theirs >= pt) for cut, pt in zip(cuts, thresholds, strict=True))
    counts = [(one.sum(), other.sum(), (one != other).sum()) for one, other in verdicts]
    passed, deployed, in_one = np.array(counts, float).T
    passed[np.isnan(cuts)] = np.nan
    relative = ratio(passed, deployed)
    paired_error = relative * np.sqrt(ratio(in_one, passed * deployed))
    curves = {"rate_ratio": relative, "rate_ratio_error": paired_error}
    for name, count in (("rate_khz", passed), ("deployed_khz", deployed)):
        rate, error = np.multiply(fraction(count, events.events), ORBIT_KHZ * events.bunches)
        curves |= {name: rate, f"{name}_error": error}
    curves |= {"passed": passed, "deployed_passed": deployed}
    return {name: values.tolist() for name, values in curves.items()}
