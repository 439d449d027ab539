"""What `hepnets inspect` says about a file of muon tracks."""

from collections import Counter

import numpy as np

from hepnets.errors import InputError
from hepnets.files import PathLike, reading
from hepnets.muons.layout import check_size, faults
from hepnets.muons.readers import format_of
from hepnets.muons.tracks import CSC_SLOTS, MASK, SLOTS, combination_name, combinations_of
from hepnets.reporting.content import Table

_HIGH_PT_GEV = 20


def recognises(path: PathLike) -> bool:
    try:
        with reading(path, "muon tracks"):
            return format_of(path).recognises(path)
    except InputError:
        return False


def describe(path: PathLike) -> list[Table]:
    """The content of a file, read a block at a time. Bad cells are counted, not raised."""
    rows = 0
    slot_hits, combinations = np.zeros(len(SLOTS), int), np.zeros(2 ** len(CSC_SLOTS), int)
    truths = []
    bad_cells: Counter[str] = Counter()
    first_problems: dict[str, str] = {}
    with reading(path, "muon tracks"):
        for block in format_of(path).blocks(path):
            for column, bad_rows, problem in faults(block, labelled=True):
                bad_cells[column] += len(bad_rows)
                first_problems.setdefault(column, f"row {rows + bad_rows[0]} {problem}")
            hits = block.hits(len(SLOTS))
            slot_hits[: hits.shape[1]] += (hits[..., MASK] == 0).sum(axis=0)
            combinations += np.bincount(combinations_of(hits), minlength=len(combinations))
            if block.parameters is not None:
                truths.append(block.parameters)
            rows += len(hits)
    check_size(path, rows)

    def shares(names: list[str], counts: np.ndarray) -> list[list[str]]:
        found = [(name, count) for name, count in zip(names, counts, strict=True) if count]
        return [[name, f"{count:,}", f"{count / rows:.1%}"] for name, count in found]

    facts = [
        ["format", format_of(path).NAME],
        ["tracks", f"{rows:,}"],
        *(
            _truth_facts(np.concatenate(truths))
            if truths
            else [["truth", "none: for predict only"]]
        ),
        ["bad cells", f"{bad_cells.total():,}"],
    ]
    commonest = np.argsort(-combinations, kind="stable")
    combination_rows = shares([combination_name(one) for one in commonest], combinations[commonest])
    problems = [[name, f"{count:,}", first_problems[name]] for name, count in bad_cells.items()]
    tables = [
        Table("Muon tracks", (), facts),
        Table("Hits", ("slot", "tracks", "share"), shares(list(SLOTS), slot_hits)),
        Table("Station combinations", ("CSC stations", "tracks", "share"), combination_rows),
        Table("Bad cells", ("column", "cells", "the first"), problems),
    ]
    return [table for table in tables if table.rows]


def _truth_facts(truth: np.ndarray) -> list[list[str]]:
    q_over_pt, eta = (column[np.isfinite(column)].astype(float) for column in truth.T[::2])
    pt_gev = 1 / np.abs(q_over_pt[q_over_pt != 0])
    facts = []
    if len(pt_gev):
        low, median, high = np.quantile(pt_gev, [0, 0.5, 1])
        facts += [
            ["true pT", f"{low:.4g} to {high:.5g} GeV, median {median:.3g}"],
            [f"over {_HIGH_PT_GEV} GeV", f"{np.sum(pt_gev >= _HIGH_PT_GEV):,} tracks"],
            ["positive charge", f"{np.sum(q_over_pt > 0) / len(pt_gev):.1%}"],
        ]
    if len(eta):
        facts.append(["true |η|", f"{np.abs(eta).min():.2f} to {np.abs(eta).max():.2f}"])
    return facts
