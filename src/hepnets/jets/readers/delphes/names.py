"""The branches of a Delphes file, under names that can be typed in a selection."""

import re
from functools import partial
from typing import Any

from hepnets.jets.readers.joins import Derived, Events, with_columns
from hepnets.jets.readers.stores import ColumnStore

_FOUR_VECTOR = re.compile(r".*\.(\w+P4|SoftDropped(Sub)?Jet\d?|Area)")
_COMPONENTS = {"PT": "pt", "Eta": "eta", "Phi": "phi", "Mass": "mass"}
_ONE_AN_EVENT = re.compile(r"(Event|\w*MissingET|\w*ScalarHT)\..*")


def stored_names(store: ColumnStore) -> dict[str, str]:
    """The name in the file of each member of a collection: `Jet/Jet.Tau[5]` for `Jet.Tau`."""
    members = (re.fullmatch(r"(?:\w+/)?(\w+\.\w+)(?:\[\d+\])?", name) for name in store.names)
    return {member[1]: member[0] for member in members if member}


def with_short_names(store: ColumnStore) -> ColumnStore:
    """Also gives four-vectors a PT, Eta, Phi and Mass, and an event's own columns one value."""
    columns: dict[str, Derived] = {}
    stored = stored_names(store)
    for short, name in stored.items():
        if _FOUR_VECTOR.fullmatch(short):
            for own, component in _COMPONENTS.items():
                columns[f"{short}.{own}"] = Derived([name], partial(_component, name, component))
        else:
            make = _first if _ONE_AN_EVENT.fullmatch(short) else _whole
            columns[short] = Derived([name], partial(make, name))
    # The branch of a collection, such as `Event` or `Weight`, holds only its length.
    unlisted = {name for name in store.names if not name.endswith("_size")} - columns.keys()
    return with_columns(store, columns, unlisted)


def _whole(name: str, events: Events) -> Any:
    return events.columns[name]


def _first(name: str, events: Events) -> Any:
    import awkward as ak

    return ak.firsts(events.columns[name])


def _component(name: str, component: str, events: Events) -> Any:
    import vector

    stored = events.columns[name]
    momenta = {axis: stored["fP", f"f{axis[1].upper()}"] for axis in ("px", "py", "pz")}
    return getattr(vector.zip(momenta | {"E": stored["fE"]}), component)
