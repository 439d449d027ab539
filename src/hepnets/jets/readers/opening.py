"""Opening a file by its content, and choosing the one table in it that holds the jets."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module

from hepnets.core.files import PathLike, file_size, open_binary, reading
from hepnets.errors import InputError, unknown_name
from hepnets.jets.arrays import collection_of
from hepnets.jets.readers import delphes
from hepnets.jets.readers.column_map import ColumnMap
from hepnets.jets.readers.guessing import column_types
from hepnets.jets.readers.jet_layout import JetLayout
from hepnets.jets.readers.joins import Derived, by_index, joined, with_columns
from hepnets.jets.readers.layouts import recognise
from hepnets.jets.readers.stores import ColumnStore, Tables

_MOST_TREES_NAMED = 10
_HDF5, _LEAST_USER_BLOCK = b"\x89HDF", 512
# By a file's first bytes. Each module is imported when needed: the libraries are slow to load.
_FORMATS = {
    b"PK\x03\x04": ("a NumPy archive", "npz"),
    b"root": ("a ROOT file", "root"),
    b"PAR1": ("a Parquet file", "parquet"),
    _HDF5: ("an HDF5 file", "hdf5"),
}


class UnknownLayout(InputError):
    """The file opens, but nothing says which of its columns are the particles."""


@contextmanager
def open_tables(path: PathLike) -> Iterator[Tables]:
    """Open a file by its content. A library's error inside the `with` becomes an `InputError`."""
    with reading(path, "a jet file"):
        what, module = _format(path)
    opener = import_module(f"hepnets.jets.readers.{module}").open_tables
    with reading(path, f"{what}; it may be truncated or damaged"), opener(str(path)) as tables:
        yield tables


def _format(path: PathLike) -> tuple[str, str]:
    with open_binary(path) as file:
        signature, place, size = file.read(4), _LEAST_USER_BLOCK, file_size(path)
        # A user block, as MATLAB writes one, puts HDF5's signature at a higher power of two.
        while signature not in _FORMATS and place < size:
            file.seek(place)
            signature, place = _HDF5 if file.read(4) == _HDF5 else b"", 2 * place
    if signature not in _FORMATS:
        raise InputError(f"{path}: is not a NumPy .npz, ROOT, Parquet or HDF5 file")
    return _FORMATS[signature]


def layout_in(
    path: str, tables: Tables, mapping: ColumnMap | None, tree: str | None, collection: str | None
) -> JetLayout | None:
    """The file's layout: the mapping's if that fits, else a known one. None for an empty file."""
    tree = tree and tree.strip("/")
    stores = [tables[tree]()] if tree and tree in tables else [table() for table in tables.values()]
    stores = list({store.tree: store for store in stores}.values())
    layouts = _fitting(stores, mapping, collection)
    if not layouts and _is_empty(stores):
        return None
    # A file that the mapping does not fit need not have the mapping's tree.
    is_for_others = layouts and mapping and mapping.tree and not layouts[0].given
    if tree and tree not in tables and any(tables) and not is_for_others:
        raise InputError(f"{path}: {unknown_name('tree', tree, list(filter(None, tables)))}")
    if len(layouts) > 1 and layouts[0].store.tree is not None:
        trees = ", ".join(str(layout.store.tree) for layout in layouts[:_MOST_TREES_NAMED])
        trees += ", …" * (len(layouts) > _MOST_TREES_NAMED)
        raise InputError(f"{path}: has jets in the trees {trees}; choose one with --tree")
    if layouts:
        return layouts[0]
    if mapping and mapping.is_whole:  # reading then names the column that the file lacks
        return _mapped(stores[0], mapping, collection)
    raise UnknownLayout(
        f"{path}: this {stores[0].format} file is in no known jet layout"
        f"{', and the mapping names no momenta' if mapping else ''}; "
        "`hepnets inspect` lists its columns and prints a mapping to start from"
    )


def _fitting(
    stores: list[ColumnStore], mapping: ColumnMap | None, collection: str | None
) -> list[JetLayout]:
    if mapping and mapping.is_whole:
        found = [sum(map(store.has, mapping.particles.values())) for store in stores]
        if most := max(found, default=0):
            best = (store for store, count in zip(stores, found, strict=True) if count == most)
            return [_mapped(store, mapping, collection) for store in best]
    known = [layout for store in stores if (layout := recognise(store, collection))]
    return [_extended(one, mapping) for one in known] if mapping and not mapping.is_whole else known


def _mapped(store: ColumnStore, mapping: ColumnMap, collection: str | None) -> JetLayout:
    # A mapping of a Delphes file's own momenta does not depend on any choice of jets.
    known = None if delphes.jet_collections(store) else recognise(store, collection)
    layout = known or JetLayout("", store, mapping)
    layout = replace(layout, name="your mapping", mapping=mapping, binary_names=(), given=mapping)
    return _with_indexed_collections(layout)


def _extended(known: JetLayout, added: ColumnMap) -> JetLayout:
    mapping = added.added_to(known.mapping)
    names = known.binary_names if mapping.label == known.mapping.label else ()
    name = f"{known.name}, with your mapping"
    layout = replace(known, name=name, mapping=mapping, binary_names=names, given=added)
    return _with_indexed_collections(layout)


def _with_indexed_collections(layout: JetLayout) -> JetLayout:
    """Join to the jets those of the mapping's collections that have a `jet_index`."""
    store, mapping = layout.store, layout.mapping
    derived: dict[str, Derived] = {}
    for collection, index in mapping.jet_indices.items():
        if not store.is_by_event(mapping.first_momentum):
            raise InputError(f"{store.path}: has one row a jet, so {collection} needs no jet_index")
        link = by_index(mapping.first_momentum, index)
        own = [c for n, c in mapping.collection_features.items() if collection_of(n) == collection]
        own += [c for name, c in mapping.valid.items() if name == collection]
        derived |= {c: joined(link, c) for c in own if store.has(c) and not store.is_by_event(c)}
    return replace(layout, store=with_columns(store, derived)) if derived else layout


def _is_empty(stores: list[ColumnStore]) -> bool:
    """Whether a skim kept nothing: there is no tree, a tree without branches, or no row."""
    filled = [store for store in stores if any(map(store.rows, store.names))]
    has_bare_tree = any(store.format == "ROOT" and not store.names for store in stores)
    # Beside a tree without branches there may be a filled one of counters, which has no lists.
    lists = (kind for store in filled for kind in column_types(store).values() if kind.depth > 1)
    return not filled or (has_bare_tree and not any(lists))
