"""Class labels, however they are written, as indices into a list of names."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np

from hepnets.errors import InputError

# The names of the labels 0, 1, ..., or for each name the labels that belong to it.
ClassNames = Sequence[str] | Mapping[str, Sequence[int]]

NO_CLASS = -1
MAX_CLASSES = 1000
# The public data sets' names for 0 and 1. They match files and models that have just the numbers.
GLUON_QUARK = ("gluon", "quark")
QCD_TOP = ("QCD", "top")
_BINARY = (GLUON_QUARK, QCD_TOP)


def encode_labels(
    source: str, labels: Any, names: ClassNames = ()
) -> tuple[np.ndarray, tuple[str, ...]]:
    """Each jet's class index, or `NO_CLASS` for a bad label, and the classes' names.

    `labels` holds whole numbers, names or one-hot rows. Without `names`, each value that occurs
    is a class, named by that value.
    """
    values = np.asarray(labels)
    if len(set(names)) != len(names):
        raise InputError(f"{source}: the class names {', '.join(names)} are not all different")
    if values.ndim == 2 and values.shape[1] > 1:
        return _from_one_hot(source, values, tuple(names))
    distinct, which = np.unique(values.reshape(-1), return_inverse=True)
    names = names or names_of_labels(source, distinct_labels(source, distinct))
    if values.dtype.kind in "biuf":
        by_number = _by_number(names)
        found = [by_number.get(number, "") for number in distinct.tolist()]
    else:
        found = _texts(distinct)
    return _places(found, tuple(names))[which], tuple(names)


def distinct_labels(source: str, values: np.ndarray, known: np.ndarray | None = None) -> np.ndarray:
    """The different labels among `values` and those `known` already, in order."""
    distinct = np.unique(values) if known is None else np.union1d(known, values)
    if len(distinct) > MAX_CLASSES:
        raise InputError(
            f"{source}: the label has more different values than the limit of "
            f"{MAX_CLASSES:,} classes; to regress it, name it as the target"
        )
    return distinct


def names_of_labels(source: str, distinct: np.ndarray) -> ClassNames:
    """The classes that these distinct labels stand for: one for each whole number or name."""
    if distinct.dtype.kind in "biuf":
        return {str(int(v)): [int(v)] for v in distinct.tolist() if float(v).is_integer()}
    return distinct_in_any_case(source, filter(None, dict.fromkeys(_texts(distinct))))


def distinct_in_any_case(source: str, names: Iterable[str]) -> tuple[str, ...]:
    """Refuse names that differ only by case: QCD and qcd are one class, but b and B may be two."""
    first_like: dict[str, str] = {}
    for name in names:
        if (other := first_like.setdefault(name.casefold(), name)) != name:
            raise InputError(
                f"{source}: the classes {other!r} and {name!r} differ only by letter case; spell "
                "them alike, or list the classes that you mean as `class_names` in a mapping"
            )
    return tuple(first_like.values())


def class_places(own: Sequence[str], wanted: Sequence[str]) -> np.ndarray:
    """For each of the `own` classes its index in `wanted`, or `NO_CLASS`."""
    if tuple(wanted) in _BINARY:
        own = [wanted[int(name)] if name in ("0", "1") else name for name in own]
    elif _are_numbers(wanted) and (pair := next((p for p in _BINARY if set(own) <= set(p)), ())):
        own = [str(pair.index(name)) for name in own]
    return _places(own, wanted)


def merged_classes(lists: Sequence[Sequence[str]]) -> tuple[str, ...]:
    """The classes of several files as one list. Names win over bare numbers, which are sorted."""
    numbers = {name for names in lists if _are_numbers(names) for name in names}
    named = [tuple(names) for names in lists if not _are_numbers(names)]
    # A file with only 0 and 1 gets the names gluon and quark, which a 5 in another file disproves.
    if not named or (numbers - {"0", "1"} and len(set(named)) == 1 and named[0] in _BINARY):
        return tuple(sorted(numbers | ({"0", "1"} if named else set()), key=int))
    merged: list[str] = []
    for names in named:
        merged += compress(names, _places(names, merged) == NO_CLASS)
    return tuple(merged)


def _places(own: Sequence[str], wanted: Sequence[str]) -> np.ndarray:
    """Each name's index in `wanted`: by its exact spelling, or failing that in any letter case."""
    exact = {name: index for index, name in enumerate(wanted)}
    loose = {name.casefold(): index for name, index in exact.items()}
    return np.array([exact.get(n, loose.get(n.casefold(), NO_CLASS)) for n in own], np.int32)


def _texts(labels: np.ndarray) -> list[str]:
    return [text.strip() for text in labels.astype(str).tolist()]


def _are_numbers(names: Sequence[str]) -> bool:
    return all(re.fullmatch(r"-?[0-9]+", name) for name in names)


def _by_number(names: ClassNames) -> dict[int, str]:
    if isinstance(names, Mapping):
        return {number: name for name, numbers in names.items() for number in numbers}
    return dict(enumerate(names))


def _from_one_hot(
    source: str, values: np.ndarray, names: tuple[str, ...]
) -> tuple[np.ndarray, tuple[str, ...]]:
    width = values.shape[1]
    if names and len(names) != width:
        raise InputError(f"{source}: {len(names)} class names for {width} one-hot label columns")
    sound = (np.count_nonzero(values, axis=1) == 1) & (values.max(axis=1) == 1)
    codes = np.where(sound, values.argmax(axis=1), NO_CLASS).astype(np.int32)
    return codes, names or tuple(map(str, range(width)))
