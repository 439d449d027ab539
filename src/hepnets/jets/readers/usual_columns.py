"""Finding the event numbers and the weights by their usual names."""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile
from operator import eq

import numpy as np

from hepnets.jets.readers.columns import has_column, preview, stored_names
from hepnets.jets.readers.jet_columns import is_by_event
from hepnets.jets.readers.mapping import ColumnMap
from hepnets.jets.readers.stores import ColumnStore

# In lower case and without punctuation, the surest first.
_EVENT_NAMES = ("event", "eventnumber", "eventno", "eventid", "evt")
_WEIGHT_NAMES = ("weight", "weights", "genweight")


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
    if not has_column(store, momenta):
        return False
    if store.rows(name) != store.rows(stored_names(store, momenta)[0]):
        return False
    values = store.preview(name)
    if isinstance(values, np.ndarray):
        return values.shape[1:] in ((), (1,)) and values.dtype != object
    if values.fields or values.ndim > 2:
        return False
    return values.ndim == 1 or is_by_event(preview(store, momenta))
