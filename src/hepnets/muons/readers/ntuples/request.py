"""What to read of one ntuple, and the tracks that a block of its events gives."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from hepnets.data.rows import Columns, Fault, Origins
from hepnets.data.sources import Screened, is_in_any
from hepnets.errors import InputError, unknown_name
from hepnets.muons.readers.ntuples import matching
from hepnets.muons.readers.ntuples.events import Events, Objects
from hepnets.muons.readers.ntuples.hits import track_hits
from hepnets.muons.readers.ntuples.layouts import Branches, Layout, MuonBranches
from hepnets.muons.tracks import Tracks, modes_of

_TRACK_COLUMNS = {
    **{f"trigger_{name}": name for name in ("pt", "charge", "eta", "phi")},
    **{name: name for name in ("mode", "endcap", "sector")},
}
_ALLOWED = {"endcap": ((-1, 1), "−1 or 1"), "sector": (range(1, 7), "from 1 to 6")}


@dataclass(frozen=True)
class Request:
    """Each kept column stands among the branches of its tracks, muons or events."""

    layout: Layout
    source: MuonBranches | None  # of the muons, if any are matched
    labelled: bool
    keep: Sequence[str]
    tracks: Branches
    muons: Branches
    event: Branches

    @classmethod
    def of(
        cls,
        path: str,
        names: Collection[str],
        layout: Layout,
        source: MuonBranches | None,
        labelled: bool,
        keep: Sequence[str],
    ) -> Self:
        """`names` are the tree's branches, and `source` its muons."""
        tracks, muons, event = dict(layout.tracks), {}, dict(layout.event)
        for name in keep:
            if name in _TRACK_COLUMNS or name in layout.event or name == "entry":
                continue
            if name not in names:
                known = [*_TRACK_COLUMNS, *layout.event, "entry", *names]
                raise InputError(f"{path}: {unknown_name('column', name, known)}")
            if source and name.startswith(source.prefix):
                muons[name] = name
            else:
                (tracks if name.startswith(layout.track_prefix) else event)[name] = name
        if source and (labelled or muons):
            tracks, muons = tracks | dict(source.link or {}), dict(source.branches) | muons
        request = cls(layout, source if muons else None, labelled, keep, tracks, muons, event)
        if missing := [branch for branch in request.branches if branch not in names]:
            raise InputError(f"{path}: no branch {', '.join(missing)} ({layout.name})")
        return request

    @property
    def branches(self) -> list[str]:
        groups = (self.tracks, self.layout.hits, self.muons, self.event)
        return list(dict.fromkeys(branch for group in groups for branch in group.values()))

    def screened(self, events: Events) -> Screened[Tracks]:
        """Every track of the events. The last of the cuts is on the ntuplizer's lost hits."""
        tracks = events.objects(self.tracks)
        hits, is_copy, faults = track_hits(tracks, events.objects(self.layout.hits))
        faults = [fault._replace(cause=fault.cause + self.layout.advice) for fault in faults]
        faults += _bad_values(tracks)
        cuts = [
            _cut("in time (BX 0)", tracks["time"] == 0),
            _cut("not a copy of the neighbouring sector's track", ~is_copy),
            _cut("in two stations or more", np.bitwise_count(tracks["mode"]) >= 2),
        ]
        columns = {name: values[tracks.event] for name, values in events.values(self.event).items()}
        columns |= {name: tracks[ours] for name, ours in _TRACK_COLUMNS.items()}
        columns |= {name: tracks[name] for name in self.keep if name in tracks}
        entries = columns["entry"] = events.first_entry + tracks.event

        truth = dxy_cm = None
        if self.source:
            muons = events.objects(self.muons)
            muon = matching.matched(tracks, ~is_in_any(cuts, len(tracks)), muons, self.source)
            columns |= {n: matching.of_tracks(muons[n], muon) for n in self.keep if n in muons}
            if self.labelled:
                cuts.append(_cut(matching.condition(self.source), muon != matching.NO_MUON))
                values = [matching.of_tracks(v, muon) for v in matching.truth(muons, self.source)]
                truth = np.stack(values, axis=1, dtype=np.float32)
                if "vx" in muons:
                    dxy_cm = matching.of_tracks(matching.dxy_cm(muons), muon)
        is_whole = (modes_of(hits) == tracks["mode"]) | is_in_any(faults, len(tracks))
        whole = _cut("with the hits that its mode names", is_whole)
        rows = Tracks(
            hits,
            np.zeros((len(tracks), 3), np.float32),
            truth,
            Origins.of_file(events.path, len(tracks), events.first_row),
            self._kept(events.path, columns),
            "trigger",
            endcap=tracks["endcap"].astype(np.int8),
            sector=tracks["sector"].astype(np.int8),
            groups=columns.get("event", entries).astype(np.int64),
            trigger_pt_gev=tracks["pt"].astype(np.float32),
            trigger_charge=tracks["charge"].astype(np.int8),
            dxy_cm=dxy_cm,
        )
        return Screened(rows, faults, [*cuts, whole], entries)

    def _kept(self, path: str, columns: Columns) -> Columns:
        for name in self.keep:
            if columns[name].ndim > 1:
                raise InputError(f"{path}: {name!r} does not hold one plain value for each track")
        return {name: columns[name] for name in self.keep}


def _cut(condition: str, passes: np.ndarray) -> Fault:
    return Fault(condition, np.flatnonzero(~passes))


def _bad_values(tracks: Objects) -> Iterator[Fault]:
    for name, (allowed, expected) in _ALLOWED.items():
        if len(rows := np.flatnonzero(~np.isin(tracks[name], allowed))):
            yield Fault(f"{tracks.branches[name]} is not {expected}", rows)
    if len(rows := np.flatnonzero(~np.isfinite(tracks["pt"]))):
        yield Fault(f"{tracks.branches['pt']} is not a finite number", rows)
