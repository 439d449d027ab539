"""Choosing the one table of a file that holds the jets."""

from collections.abc import Iterable
from dataclasses import replace

from hepnets.core.errors import InputError, unknown_name
from hepnets.jets.readers.columns import has_column
from hepnets.jets.readers.layouts import Layout, recognise
from hepnets.jets.readers.mapping import Mapping
from hepnets.jets.readers.stores import Store, Tables
from hepnets.jets.readers.suggestion import column_types

MAPPED = "your mapping"

_MOST_TREES_NAMED = 10


class UnknownLayout(InputError):
    """The file opens, but nothing says which of its columns are the particles."""


def layout_in(
    path: str, tables: Tables, mapping: Mapping | None, tree: str | None, collection: str | None
) -> Layout | None:
    """By the mapping if it is meant for this file, or else a known layout. None if it is empty."""
    tree = tree and tree.strip("/")
    stores = [tables[tree]()] if tree and tree in tables else [table() for table in tables.values()]
    stores = list({store.tree: store for store in stores}.values())
    layouts = _fitting(stores, mapping, collection)
    if not layouts and _is_empty(stores):
        return None
    # A mapping's tree is nothing to a file that is read without that mapping.
    is_for_others = layouts and mapping and mapping.tree and layouts[0].name != MAPPED
    if tree and tree not in tables and any(tables) and not is_for_others:
        raise InputError(f"{path}: {unknown_name('tree', tree, list(filter(None, tables)))}")
    if len(layouts) > 1 and layouts[0].store.tree is not None:
        trees = _listed(layout.store.tree for layout in layouts)
        raise InputError(f"{path}: has jets in the trees {trees}; choose one with --tree")
    if layouts:
        return layouts[0]
    if mapping:  # reading then names the column that the file lacks
        return _mapped(stores[0], mapping, collection)
    raise UnknownLayout(
        f"{path}: this {stores[0].format} file is in no known jet layout; "
        "`hepnets inspect` lists its columns and prints a mapping to start from"
    )


def _fitting(stores: list[Store], mapping: Mapping | None, collection: str | None) -> list[Layout]:
    if mapping:
        found = [sum(has_column(store, c) for c in mapping.particles.values()) for store in stores]
        if most := max(found, default=0):
            best = (store for store, count in zip(stores, found, strict=True) if count == most)
            return [_mapped(store, mapping, collection) for store in best]
    return [layout for store in stores if (layout := recognise(store, collection))]


def _mapped(store: Store, mapping: Mapping, collection: str | None) -> Layout:
    known = recognise(store, collection) or Layout("", store, mapping)
    return replace(known, name=MAPPED, mapping=mapping, binary_names=())


def _is_empty(stores: list[Store]) -> bool:
    """A skim that kept nothing may have no tree, a tree without branches, or arrays of no shape."""
    filled = [store for store in stores if any(map(store.rows, store.names))]
    has_bare_tree = any(store.format == "ROOT" and not store.names for store in stores)
    # Beside a bare tree there may be one of counters.
    lists = (kind for store in filled for kind in column_types(store).values() if kind.depth > 1)
    return not filled or (has_bare_tree and not any(lists))


def _listed(trees: Iterable[str | None]) -> str:
    names = list(map(str, trees))
    return ", ".join(names[:_MOST_TREES_NAMED]) + ", …" * (len(names) > _MOST_TREES_NAMED)
