"""ROOT trees and RNTuples as named columns."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from operator import getitem
from pathlib import Path
from typing import Any

import uproot

from hepnets.data.blocks import StoredArray, aligned_blocks
from hepnets.errors import InputError
from hepnets.jets.readers.stores import ColumnStore, Tables

_USUAL_TREES = ("Events", "tree")


@contextmanager
def open_tables(path: str) -> Iterator[Tables]:
    # An open file, because uproot would read a colon in a name as the start of a path or a URL.
    with Path(path).open("rb") as raw, uproot.open(raw, array_cache=None) as file:
        kinds = file.classnames(cycle=False)
        trees = [name for name, kind in kinds.items() if re.search("TTree|Ntuple|NTuple", kind)]
        if not (trees or file.fSeekKeys):
            raise InputError(f"{path}: holds no tree, and was not closed by the job that wrote it")
        trees.sort(key=lambda name: name not in _USUAL_TREES)
        table = cache(file.__getitem__)
        yield {tree: partial(_store, path, table, tree, trees) for tree in trees}


def _store(path: str, table: Callable[[str], Any], tree: str, trees: Sequence[str]) -> ColumnStore:
    @cache
    def elsewhere() -> dict[str, tuple[str, str]]:
        others = (other for other in trees if other != tree)
        return {f"/{other}/{n}": (other, n) for other in others for n in table(other).keys()}  # noqa: SIM118

    def place(name: str) -> tuple[Any, str]:
        owner, own_name = (tree, name) if name in names else elsewhere()[name]
        return table(owner), own_name

    @cache
    def stored(name: str) -> StoredArray:
        return _stored(*place(name))

    names = dict.fromkeys(table(tree).keys())
    return ColumnStore(
        path,
        "ROOT",
        names,
        preview=lambda name: getitem(*place(name)).array(entry_stop=1),
        rows=lambda name: int(place(name)[0].num_entries),
        unpacked_bytes=lambda wanted: sum(stored(name).unpacked_bytes for name in wanted),
        chunks=lambda wanted: aligned_blocks(path, {name: stored(name) for name in wanted}),
        tree=tree,
        elsewhere=elsewhere,
    )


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
    """An RNTuple field's unpacked size. uproot only says how many entries fill a given memory."""
    terabyte = 10**12
    entries = ntuple.num_entries_for(terabyte, filter_name=name)
    return terabyte * int(ntuple.num_entries) // entries if entries else 0
