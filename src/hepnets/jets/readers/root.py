"""ROOT trees and RNTuples as named columns."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

from hepnets.data.blocks import StoredArray, aligned_blocks
from hepnets.data.root import open_trees, stored_column
from hepnets.jets.readers.stores import ColumnStore, Tables

_USUAL_TREES = ("Events", "tree")


@contextmanager
def open_tables(path: str) -> Iterator[Tables]:
    with open_trees(path) as trees:
        names = sorted(trees, key=lambda name: name not in _USUAL_TREES)
        yield {tree: partial(_store, path, trees, tree) for tree in names}


def _store(path: str, trees: Mapping[str, Callable[[], Any]], tree: str) -> ColumnStore:
    @cache
    def elsewhere() -> dict[str, tuple[str, str]]:
        others = (other for other in trees if other != tree)
        return {f"/{other}/{n}": (other, n) for other in others for n in trees[other]().keys()}  # noqa: SIM118

    def place(name: str) -> tuple[Any, str]:
        owner, own_name = (tree, name) if name in names else elsewhere()[name]
        return trees[owner](), own_name

    @cache
    def stored(name: str) -> StoredArray:
        return stored_column(*place(name))

    names = dict.fromkeys(trees[tree]().keys())
    return ColumnStore(
        path,
        "ROOT",
        names,
        preview=lambda name: stored(name).read(0, 1),
        rows=lambda name: int(place(name)[0].num_entries),
        unpacked_bytes=lambda wanted: sum(stored(name).unpacked_bytes for name in wanted),
        chunks=lambda wanted: aligned_blocks(path, {name: stored(name) for name in wanted}),
        tree=tree,
        elsewhere=elsewhere,
        entries=lambda name, start, stop: stored(name).read(start, stop),
    )
