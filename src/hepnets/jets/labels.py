"""Class labels, however they are written, as indices into a list of names."""

import re
from collections.abc import Mapping, Sequence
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
    names = names or names_of_labels(distinct_labels(source, distinct))
    if values.dtype.kind in "biuf":
        by_number = _by_number(names)
        found = [by_number.get(number, "") for number in distinct.tolist()]
    else:
        found = distinct.astype(str).tolist()
    places = {name: index for index, name in enumerate(names)}
    return np.array([places.get(name, NO_CLASS) for name in found], np.int32)[which], tuple(names)


def distinct_labels(source: str, values: np.ndarray, known: np.ndarray | None = None) -> np.ndarray:
    """The different labels among `values` and those `known` already, in order."""
    distinct = np.unique(values) if known is None else np.union1d(known, values)
    if len(distinct) > MAX_CLASSES:
        raise InputError(
            f"{source}: the label has more different values than the limit of "
            f"{MAX_CLASSES:,} classes; to regress it, name it as the target"
        )
    return distinct


def names_of_labels(distinct: np.ndarray) -> ClassNames:
    """A class for each whole number or name."""
    if distinct.dtype.kind in "biuf":
        return {str(int(v)): [int(v)] for v in distinct.tolist() if float(v).is_integer()}
    return tuple(text for text in distinct.astype(str).tolist() if text)


def class_places(own: Sequence[str], wanted: Sequence[str]) -> np.ndarray:
    """For each of the `own` classes its index in `wanted`, or `NO_CLASS`."""
    places = {name.casefold(): index for index, name in enumerate(wanted)}
    if tuple(wanted) in (GLUON_QUARK, QCD_TOP):
        places |= {"0": 0, "1": 1}
    elif tuple(own) in (GLUON_QUARK, QCD_TOP) and _are_numbers(wanted):
        own = ("0", "1")
    exact = {name: index for index, name in enumerate(wanted)}
    return np.array([exact.get(n, places.get(n.casefold(), NO_CLASS)) for n in own], np.int32)


def merged_classes(lists: Sequence[Sequence[str]]) -> tuple[str, ...]:
    """The classes of several files. Bare numbers are sorted, and yield to names for them."""
    named = [names for names in lists if not _are_numbers(names)]
    if not named:
        return tuple(sorted({name for names in lists for name in names}, key=int))
    return tuple(dict.fromkeys(name for names in named for name in names))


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
