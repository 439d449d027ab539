"""ROOT trees and RNTuples as named columns."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import uproot

from hepnets.errors import InputError, unknown_name
from hepnets.jets.readers.stores import Chunk, Store
from hepnets.utils.blocks import StoredArray, aligned_blocks

_USUAL_TREES = ("Events", "tree")


@contextmanager
def open_store(path: str, tree: str | None) -> Iterator[Store]:
    # An open file, because uproot would read a colon in a name as the start of a path or a URL.
    with Path(path).open("rb") as raw, uproot.open(raw, array_cache=None) as file:
        kinds = file.classnames(cycle=False)
        trees = [name for name, kind in kinds.items() if re.search("TTree|Ntuple|NTuple", kind)]
        if not trees:
            raise InputError(f"{path}: holds no tree")
        if tree is None:
            tree = next((name for name in _USUAL_TREES if name in trees), trees[0])
        elif tree not in trees:
            raise InputError(f"{path}: {unknown_name('tree', tree, trees)}")
        table = file[tree]

        @cache
        def stored(name: str) -> StoredArray:
            return _stored(table, name)

        def preview(name: str) -> Any:
            return table[name].array(entry_stop=1)

        def unpacked_bytes(names: Sequence[str]) -> int:
            return sum(stored(name).unpacked_bytes for name in names)

        def chunks(names: Sequence[str]) -> Iterator[Chunk]:
            return aligned_blocks(path, {name: stored(name) for name in names})

        others = [name for name in trees if name != tree]
        names = dict.fromkeys(table.keys())
        yield Store(path, "ROOT", names, preview, unpacked_bytes, chunks, tree, others)


def _stored(table: Any, name: str) -> StoredArray:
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
    """uproot gives an RNTuple's sizes only as the number of entries that fill some memory."""
    terabyte = 10**12
    entries = ntuple.num_entries_for(terabyte, filter_name=name)
    return terabyte * int(ntuple.num_entries) // entries if entries else 0
