"""Guesses from the names and shapes of columns: which hold event numbers or weights."""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile
from operator import eq
from typing import NamedTuple

import numpy as np

from hepnets.jets.readers.column_map import ColumnMap
from hepnets.jets.readers.stores import ColumnStore, numbered_families

# In lower case and without punctuation, the surest first.
_EVENT_NAMES = ("event", "eventnumber", "eventno", "eventid", "evt")
_WEIGHT_NAMES = ("weight", "weights", "genweight")
_LEAST_SLOTS = 8  # fewer numbered columns are more likely tau1, tau2, ... than particles


class ColumnType(NamedTuple):
    text: str
    depth: int  # 1 for one value a row, 2 for a list of them, ...; 0 if unreadable


def event_column(store: ColumnStore, momenta: str) -> str | None:
    """The column of event numbers, such as `event` or `Event.Number`, in this table or another."""
    for names in (lambda: store.names, store.elsewhere):
        for name in _called(_EVENT_NAMES, names(), momenta):
            if _has_one_value_a_jet(store, name, momenta):
                return name
    return None


def weight_column(store: ColumnStore, mapping: ColumnMap, is_known_layout: bool) -> str | None:
    """The column of weights, in the momenta's group or one above it. Others are of other jets.

    In a known layout the name is enough, and reading refuses a column of the wrong shape.
    """
    momenta = mapping.first_momentum
    for name in _called(_WEIGHT_NAMES, store.names, momenta):
        is_near = _folders(momenta)[: len(_folders(name))] == _folders(name)
        is_free = is_near and name not in mapping.columns
        if is_free and (is_known_layout or _has_one_value_a_jet(store, name, momenta)):
            return name
    return None


def column_types(store: ColumnStore) -> dict[str, ColumnType]:
    """The type of every column, with long numbered families such as `E_{i}` as one."""
    families = {f: m for f, m in numbered_families(store.names).items() if len(m) >= _LEAST_SLOTS}
    hidden = {name for members in families.values() for name in members}
    types = {name: column_type(store, name) for name in store.names if name not in hidden}
    for family, members in families.items():
        text, depth = column_type(store, members[0])
        types[family] = ColumnType(f"{len(members)} * {text}", depth + 1)
    return types


def _called(usual: Sequence[str], names: Iterable[str], momenta: str) -> list[str]:
    """The names that end in a usual one, those nearest to the momenta first."""
    ranks = {}
    for name in names:
        *_, outer, inner = "", *re.split("[/.]", name.lower().replace("_", ""))
        if ending := next((end for end in (inner, outer + inner) if end in usual), None):
            shared = sum(takewhile(bool, map(eq, _folders(name), _folders(momenta))))
            ranks[name] = -shared, len(_folders(name)), usual.index(ending)
    return sorted(ranks, key=ranks.__getitem__)


def _folders(name: str) -> list[str]:
    return re.split("[/.]", name)[:-1]


def _has_one_value_a_jet(store: ColumnStore, name: str, momenta: str) -> bool:
    """Whether the column has one value a jet or, in a table of events, one an event."""
    if not store.has(momenta) or store.rows(name) != store.rows(store.stored_names(momenta)[0]):
        return False
    values = store.preview(name)
    if isinstance(values, np.ndarray):
        return values.shape[1:] in ((), (1,)) and values.dtype != object
    if values.fields or values.ndim > 2:
        return False
    return values.ndim == 1 or store.is_by_event(momenta)


def column_type(store: ColumnStore, name: str) -> ColumnType:
    try:
        array = store.preview(name)
    except Exception:  # one branch of a class that uproot cannot read must not hide the others
        return ColumnType("unreadable", 0)
    if not isinstance(array, np.ndarray):
        return ColumnType(str(array.type.content), 0 if array.fields else array.ndim)
    if array.dtype == object:  # HDF5's lists of variable length
        return ColumnType("var * number", array.ndim + 1)
    return ColumnType(" * ".join(map(str, (*array.shape[1:], array.dtype))), array.ndim)
