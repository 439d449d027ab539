"""The trees and RNTuples of a ROOT file, and their columns as arrays that unpack in pieces."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import uproot

from hepnets.core.files import PathLike, open_binary
from hepnets.data.blocks import StoredArray
from hepnets.errors import InputError


@contextmanager
def open_trees(path: PathLike) -> Iterator[dict[str, Callable[[], Any]]]:
    """For each tree's name, a call that gives it."""
    # An open file, because uproot would read a colon in a name as the start of a path or a URL.
    with open_binary(path) as raw, uproot.open(raw, array_cache=None) as file:
        kinds = file.classnames(cycle=False)
        trees = [name for name, kind in kinds.items() if re.search("TTree|Ntuple|NTuple", kind)]
        if not (trees or file.fSeekKeys):
            raise InputError(f"{path}: holds no tree, and was not closed by the job that wrote it")
        yield {tree: cache(partial(file.__getitem__, tree)) for tree in trees}


def stored_column(table: Any, name: str) -> StoredArray:
    column, rows = table[name], int(table.num_entries)
    if isinstance(column, uproot.TBranch):
        size, ends = int(column.uncompressed_bytes), column.entry_offsets
    else:
        size = _field_bytes(table, name) if rows else 0
        ends = [int(cluster.num_first_entry) for cluster in table.cluster_summaries]
    ends = [*ends, rows]
    return StoredArray(
        rows,
        size,
        lambda start, stop: column.array(entry_start=start, entry_stop=stop),
        lambda row: ends[bisect_left(ends, row)],
    )


def _field_bytes(ntuple: Any, name: str) -> int:
    """An RNTuple field's unpacked size. uproot only says how many entries fill a given memory."""
    terabyte = 10**12
    entries = ntuple.num_entries_for(terabyte, filter_name=name)
    return terabyte * int(ntuple.num_entries) // entries if entries else 0
