"""What `hepnets inspect` says about a file of muon tracks."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from hepnets.core.files import PathLike
from hepnets.core.patterns import expand
from hepnets.data.sources import no_rows
from hepnets.data.span import Span
from hepnets.errors import InputError
from hepnets.muons.readers import reader_of, unchecked_blocks
from hepnets.muons.readers.faults import bad_cells
from hepnets.muons.readers.variables import UncheckedTracks
from hepnets.muons.tracks import CSC_SLOTS, MASK, SLOTS, Tracks, combination_name, combinations_of
from hepnets.reporting.content import Table, shares_table

_HIGH_PT_GEV = 20
_DROPPED_BITS = 12  # of a float32, which leaves the median good to 0.05%


def recognises(path: PathLike) -> bool:
    try:
        with reader_of(path) as reader:
            return reader.recognises(path)
    except InputError:
        return False


def describe(path: PathLike, **reading: object) -> list[Table]:
    """The content of a file, read a block at a time. Bad cells are counted, not raised."""
    rows = 0
    slot_hits, combinations = np.zeros(len(SLOTS), int), np.zeros(2 ** len(CSC_SLOTS), int)
    truth = _Truth()
    bad: Counter[str] = Counter()
    first_problems: dict[str, str] = {}
    files = expand(path)
    for file, first_row, block in _blocks(files):
        for column, bad_rows, problem in bad_cells(block, labelled=True):
            bad[column] += len(bad_rows)
            where = f"{Path(file).name}, " * (len(files) > 1)
            first_problems.setdefault(column, f"{where}row {first_row + bad_rows[0]} {problem}")
        hits = block.hits(len(SLOTS))
        slot_hits[: hits.shape[1]] += (hits[..., MASK] == 0).sum(axis=0)
        combinations += np.bincount(combinations_of(hits), minlength=len(combinations))
        if block.parameters is not None:
            truth.add(block.parameters)
        rows += len(hits)
    if not rows:
        raise no_rows(files, Tracks)

    with reader_of(files[0]) as reader:
        facts = [["format", reader.NAME], ["tracks", f"{rows:,}"]]
    facts += truth.facts() or [["truth", "none: for predict only"]]
    facts.append(["bad cells", f"{bad.total():,}"])
    commonest = np.argsort(-combinations, kind="stable")
    by_stations = {combination_name(one): combinations[one] for one in commonest}
    problems = [[name, f"{count:,}", first_problems[name]] for name, count in bad.items()]
    tables = [
        Table("Muon tracks", (), facts),
        shares_table("Hits", ("slot", "tracks"), dict(zip(SLOTS, slot_hits, strict=True)), rows),
        shares_table("Station combinations", ("CSC stations", "tracks"), by_stations, rows),
        Table("Bad cells", ("column", "cells", "the first"), problems),
    ]
    return [table for table in tables if table.rows]


def _blocks(files: list[str]) -> Iterator[tuple[str, int, UncheckedTracks]]:
    for file in files:
        first_row = 0
        for block in unchecked_blocks(file):
            yield file, first_row, block
            first_row += len(block)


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
