"""A file's columns as `hepnets inspect` shows them: in short, or those that match a pattern."""

import re
from collections import defaultdict
from collections.abc import Iterable
from fnmatch import fnmatchcase
from textwrap import wrap

from hepnets.errors import InputError
from hepnets.jets.readers.delphes import NoCollectionChosen, jet_collections
from hepnets.jets.readers.delphes.names import with_short_names
from hepnets.jets.readers.guessing import column_type, column_types
from hepnets.jets.readers.opening import UnknownLayout, open_tables
from hepnets.jets.readers.request import Request
from hepnets.jets.readers.stores import ColumnStore, Tables
from hepnets.jets.readers.suggestion import suggestion
from hepnets.reporting.content import Table

_MOST_COLUMNS_SHOWN, _MOST_GROUPS_SHOWN = 30, 60
_LINE_WIDTH = 100


def columns_fact(store: ColumnStore) -> str:
    return f"{len(store.names):,}; --columns PATTERN lists those that match"


def matching_columns(file: str, request: Request, pattern: str) -> Table:
    """In any letter case. A pattern without `*` may be any part of a name."""

    def listed(stores: list[ColumnStore]) -> Table:
        wanted = pattern.lower() if "*" in pattern else f"*{pattern.lower()}*"
        rows = [
            (f"/{store.tree}/{name}" if len(stores) > 1 else name, column_type(store, name).text)
            for store in stores
            for name in store.names
            if fnmatchcase(name.lower(), wanted)
        ]
        if not rows:
            raise InputError(f"{file}: no column matches {pattern!r}")
        return Table("Columns", ("name", "type"), rows)

    try:
        with request.open(file) as layout:
            if layout:
                return listed([layout.store])
    except (UnknownLayout, NoCollectionChosen):
        pass
    with open_tables(file) as tables:
        stores = _stores(tables, request.tree)
        return listed([with_short_names(s) if jet_collections(s) else s for s in stores])


def unknown_layout(file: str, tree: str | None) -> list[Table]:
    """The file's columns, and a mapping if one was found to give jets."""
    with open_tables(file) as tables:
        described = [(store, column_types(store)) for store in _stores(tables, tree)]
        tried = [(store, types, suggestion(store, types)) for store, types in described]
    store, types, found = next((one for one in tried if one[2].lines), tried[0])
    facts = [("File", file), ("Layout", f"unknown ({store.format})")]
    facts += [("Trees", ", ".join(filter(None, tables)))] * bool(store.tree)
    columns = Table("Columns", ("name", "type"), [(n, kind.text) for n, kind in types.items()])
    if len(types) > _MOST_COLUMNS_SHOWN:
        columns = Table("Columns", (), [(line,) for line in _groups(types)], [columns_fact(store)])
    title = "A mapping to start from" if found.lines else "No mapping was found to give jets"
    mapping = Table(title, (), [(line,) for line in found.lines or found.refusals])
    return [Table("Jets", (), facts), columns, mapping]


def _stores(tables: Tables, tree: str | None) -> list[ColumnStore]:
    # `None` names an HDF5 file as a whole, which includes all its groups.
    return [tables[name]() for name in ([tree] if tree in tables else tables)]


def _groups(names: Iterable[str]) -> list[str]:
    """Lines such as '60×Jet_*, 55×Muon_*, event', with the largest groups first."""
    groups = defaultdict(list)
    for name in names:
        groups[re.sub(r"(?<=.[_./]).+", "*", name)].append(name)
    largest = sorted(groups.items(), key=lambda group: -len(group[1]))[:_MOST_GROUPS_SHOWN]
    shown = [f"{len(own)}×{pattern}" if len(own) > 1 else own[0] for pattern, own in largest]
    return wrap(", ".join(shown + ["…"] * (len(groups) > len(shown))), _LINE_WIDTH)
