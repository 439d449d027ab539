"""What `hepnets inspect` says about a file of muon tracks."""

from collections import Counter
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

import numpy as np

from hepnets.core.files import PathLike, reading
from hepnets.core.patterns import expand
from hepnets.data.cut_flow import READ, CutFlow, cut_flow, row_counts, summed
from hepnets.data.sources import no_rows
from hepnets.data.span import Span
from hepnets.errors import InputError
from hepnets.muons.readers import is_root
from hepnets.muons.readers.faults import bad_cells
from hepnets.muons.readers.rows import reader_of, unchecked_blocks
from hepnets.muons.readers.variables import UncheckedTracks
from hepnets.muons.tracks import (
    MASK,
    SLOTS,
    Tracks,
    combination_name,
    combinations_of,
    mode_name,
    modes_of,
)
from hepnets.reporting.content import Table, shares_table

_HIGH_PT_GEV = 20
_DROPPED_BITS = 12  # of a float32, which leaves the median good to 0.05%


def recognises(path: PathLike) -> bool:
    try:
        if is_root(path):
            from hepnets.muons.readers import ntuples  # uproot is slow to import

            with reading(path, "muon tracks"):
                return ntuples.recognises(path)
        with reader_of(path) as reader:
            return reader.recognises(path)
    except InputError:
        return False


def describe(path: PathLike, **reading: object) -> list[Table]:
    """The content of a file, read a block at a time. Bad cells are counted, not raised."""
    files = expand(path)
    tables = _of_ntuples(files) if is_root(files[0]) else _of_rows(files)
    return [table for table in tables if table.rows]


def _of_rows(files: list[str]) -> list[Table]:
    hits, truth, problems = _Hits(), _Truth(), _Problems(len(files))
    for file, first_row, block in _blocks(files):
        for column, rows, problem in bad_cells(block, labelled=True):
            problems.add(column, file, first_row + rows, problem)
        hits.add(block.hits(len(SLOTS)), block.words)
        if block.parameters is not None:
            truth.add(block.parameters)
    if not hits.tracks:
        raise no_rows(files, Tracks)
    with reader_of(files[0]) as reader:
        facts = [["format", reader.NAME], *hits.facts()]
    facts += truth.facts() or [["truth", "none: for predict only"]]
    facts.append(["bad cells", f"{problems.counts.total():,}"])
    bad = Table("Bad cells", ("column", "cells", "the first"), problems.rows())
    return [Table("Muon tracks", (), facts), *hits.tables(), bad]


def _of_ntuples(files: list[str]) -> list[Table]:
    """The counts are of the tracks that training and evaluation would take, if there are muons."""
    from hepnets.muons.readers import ntuples

    hits, truth, problems = _Hits(), _Truth(), _Problems(len(files))
    events, flow, trigger_gev, formats = 0, CutFlow(), Span(), set()
    for file in files:
        with reading(file, "muon tracks"):
            name, has_muons = ntuples.name_and_has_muons(file)
            formats.add(name)
            events += ntuples.event_count(file)
            for block in ntuples.screened(file, labelled=has_muons):
                for cause, rows, _ in block.without_unused_faults().faults:
                    problems.add(cause, file, block.rows.origins.row[rows], "")
                flow = summed([flow, cut_flow(block.rows, block.left_out)])
                tracks = block.good_rows
                hits.add(tracks.hits, tracks.words)
                trigger_gev.add(tracks.optional["trigger_pt_gev"])
                if tracks.truth is not None:
                    truth.add(tracks.truth)
    facts = [["format", "; ".join(sorted(formats))], ["events", f"{events:,}"], *hits.facts()]
    if trigger_gev.count:
        facts.append(["trigger pT", f"{trigger_gev.least:g} to {trigger_gev.greatest:g} GeV"])
    facts += truth.facts() or [["truth", "none: for predict, and evaluate --zero-bias"]]
    removed = row_counts(flow)
    read = removed.get(READ, 0)
    left = {cut: 2 * read - n for cut, n in zip(removed, accumulate(removed.values()), strict=True)}
    return [
        Table("Muon tracks", (), facts),
        shares_table("Selection", ("condition", "tracks left"), left, read),
        *hits.tables(),
        Table("Bad tracks", ("fault", "tracks", "the first"), problems.rows()),
    ]


def _blocks(files: list[str]) -> Iterator[tuple[str, int, UncheckedTracks]]:
    for file in files:
        first_row = 0
        for block in unchecked_blocks(file):
            yield file, first_row, block
            first_row += len(block)


class _Problems:
    """How often each occurs, and where first."""

    def __init__(self, files: int) -> None:
        self.counts: Counter[str] = Counter()
        self._first: dict[str, str] = {}
        self._names_files = files > 1

    def add(self, name: str, file: str, rows: np.ndarray, detail: str) -> None:
        self.counts[name] += len(rows)
        where = f"{Path(file).name}, " * self._names_files
        self._first.setdefault(name, f"{where}row {rows[0]} {detail}".rstrip())

    def rows(self) -> list[list[str]]:
        return [[name, f"{count:,}", self._first[name]] for name, count in self.counts.items()]


class _Hits:
    """Running counts of the slots with a hit, and of the stations that tracks cross."""

    def __init__(self) -> None:
        self.tracks = 0
        self._words: set[str] = set()
        self._slots = np.zeros(len(SLOTS), int)
        self._stations: Counter[str] = Counter()

    def add(self, hits: np.ndarray, words: str) -> None:
        self.tracks += len(hits)
        self._words.add(words)
        self._slots[: hits.shape[1]] += (hits[..., MASK] == 0).sum(axis=0)
        is_trigger = words == "trigger"
        kinds = modes_of(hits) if is_trigger else combinations_of(hits)
        for kind, count in enumerate(np.bincount(kinds).tolist()):
            self._stations[mode_name(kind) if is_trigger else combination_name(kind)] += count

    def facts(self) -> list[list[str]]:
        words = " and ".join(f"the {kind}'s" for kind in sorted(self._words))
        return [["tracks", f"{self.tracks:,}"], ["φ and bend", words]]

    def tables(self) -> list[Table]:
        slots = dict(zip(SLOTS, self._slots, strict=True))
        stations = dict(self._stations.most_common())
        return [
            shares_table("Hits", ("slot", "tracks"), slots, self.tracks),
            shares_table("Station combinations", ("stations", "tracks"), stations, self.tracks),
        ]


class _Truth:
    """Running statistics of the true pT, charge and η, in a fixed amount of memory."""

    def __init__(self) -> None:
        self._pt_gev, self._abs_eta = Span(), Span()
        self._hard = self._positive = 0
        self._pt_counts = np.zeros(1 << (31 - _DROPPED_BITS), int)  # floats sort like their bits

    def add(self, parameters: np.ndarray) -> None:
        q_over_pt, _, eta = parameters.T
        q_over_pt = q_over_pt[np.isfinite(q_over_pt) & (abs(q_over_pt) >= np.finfo("f4").tiny)]
        pt_gev = 1 / np.abs(q_over_pt)
        self._pt_gev.add(pt_gev)
        self._abs_eta.add(np.abs(eta))
        self._hard += int(np.sum(pt_gev >= _HIGH_PT_GEV))
        self._positive += int(np.sum(q_over_pt > 0))
        np.add.at(self._pt_counts, pt_gev.view(np.int32) >> _DROPPED_BITS, 1)

    def facts(self) -> list[list[str]]:
        facts, pt, eta = [], self._pt_gev, self._abs_eta
        if pt.count:
            middle = [(pt.count - 1) // 2, pt.count // 2]
            bins = np.searchsorted(self._pt_counts.cumsum(), middle, side="right").astype(np.int32)
            median = (bins << _DROPPED_BITS).view(np.float32).mean()
            facts += [
                ["true pT", f"{pt.least:.4g} to {pt.greatest:.5g} GeV, median {median:.3g}"],
                [f"over {_HIGH_PT_GEV} GeV", f"{self._hard:,} tracks"],
                ["positive charge", f"{self._positive / pt.count:.1%}"],
            ]
        if eta.count:
            facts.append(["true |η|", f"{eta.least:.2f} to {eta.greatest:.2f}"])
        return facts
