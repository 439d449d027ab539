"""The ROOT ntuples of EMTF developers: one entry an event, with its hits, tracks and muons."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import awkward as ak

from hepnets.core.files import PathLike
from hepnets.data.blocks import aligned_blocks
from hepnets.data.root import open_trees, stored_column
from hepnets.data.sources import FaultTally, Screened, is_in_any
from hepnets.errors import InputError
from hepnets.muons.readers.ntuples.events import Events
from hepnets.muons.readers.ntuples.layouts import Layout, MuonBranches, layout_of
from hepnets.muons.readers.ntuples.request import Request
from hepnets.muons.tracks import Tracks

_BROKEN = "the ntuplizer did not find the hits that the track's mode names"


def recognises(path: PathLike) -> bool:
    """True for an EMTF ntuple. Any other ROOT file raises `InputError`."""
    with _opened(path):
        return True


def name_and_has_muons(path: PathLike) -> tuple[str, bool]:
    with _opened(path) as (tree, layout):
        return layout.name, any(_has_any(path, tree, source) for source in layout.muons)


def event_count(path: PathLike) -> int:
    with _opened(path) as (tree, _):
        return int(tree.num_entries)


def screened(path: str, labelled: bool, keep: Sequence[str] = ()) -> Iterator[Screened[Tracks]]:
    """All the file's tracks, which are its rows, in blocks of whole events."""
    broken = FaultTally()
    with _opened(path) as (tree, layout):
        source = _muons(path, tree, layout) if labelled or keep else None
        if labelled and source is None:
            raise InputError(
                f"{path}: no branches of offline or generated muons, which training and "
                "evaluation need; for a rate without them, evaluate with --zero-bias"
            )
        request = Request.of(path, dict.fromkeys(tree.keys()), layout, source, labelled, keep)
        for block in map(request.screened, _events(path, tree, request)):
            *earlier, last = block.left_out
            rows = last.rows[~is_in_any(earlier, len(block.rows))[last.rows]]
            broken.add(block.rows.origins, [last._replace(cause=_BROKEN, rows=rows)])
            if len(block.rows):
                yield block
    if broken.count:
        warnings.warn(f"{path}: left out {broken}", stacklevel=2)


@contextmanager
def _opened(path: PathLike) -> Iterator[tuple[Any, Layout]]:
    with open_trees(path) as trees:
        found = {name: one for name, tree in trees.items() if (one := layout_of(tree().keys()))}
        if not found:
            raise InputError(
                f"{path}: not muon tracks; expected an EMTF ntuple, with the branch trk_iHit, "
                "emtfTrack_hitref1 or emtfUnpTrack_hitref1"
            )
        if len(found) > 1:
            raise InputError(f"{path}: holds several EMTF ntuples: {', '.join(found)}")
        [(name, layout)] = found.items()
        yield trees[name](), layout


def _events(path: str, tree: Any, request: Request) -> Iterator[Events]:
    entry = row = 0
    for arrays in _blocks(path, tree, request.branches):
        yield (events := Events(path, arrays, entry, row))
        counts = events.counts(request.tracks["pt"])
        entry, row = entry + len(counts), row + int(counts.sum())


def _blocks(path: PathLike, tree: Any, branches: Sequence[str]) -> Iterator[dict[str, Any]]:
    return aligned_blocks(path, {branch: stored_column(tree, branch) for branch in branches})


def _muons(path: PathLike, tree: Any, layout: Layout) -> MuonBranches | None:
    """The first kind of which the file has any, or else the last.

    Data have the generator's branches too, empty.
    """
    for source in layout.muons:
        if source is layout.muons[-1] or _has_any(path, tree, source):
            return source
    return None


def _has_any(path: PathLike, tree: Any, source: MuonBranches) -> bool:
    pt = source.branches["pt"]
    return any(ak.count(block[pt]) for block in _blocks(path, tree, [pt]))
