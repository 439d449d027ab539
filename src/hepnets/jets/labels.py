"""Class labels, however they are written, as indices into a list of names."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hepnets.errors import InputError

NO_CLASS = -1


def encode_labels(
    source: str, labels: Any, names: Sequence[str] = ()
) -> tuple[np.ndarray, tuple[str, ...]]:
    """Each jet's class index, or `NO_CLASS` for a bad label, and the classes' names.

    `labels` holds whole numbers, names or one-hot rows. Numbers index `names`; without `names`,
    each value that occurs is a class, named by that value.
    """
    values = np.asarray(labels)
    if len(set(names)) != len(names):
        raise InputError(f"{source}: the class names {', '.join(names)} are not all different")
    if values.ndim == 2 and values.shape[1] > 1:
        return _from_one_hot(source, values, names)
    distinct, which = np.unique(values.reshape(-1), return_inverse=True)
    if values.dtype.kind in "biuf":
        numbers = [int(v) if float(v).is_integer() else None for v in distinct.tolist()]
        by_number = dict(enumerate(names)) or {n: str(n) for n in numbers if n is not None}
        found = [None if number is None else by_number.get(number) for number in numbers]
    else:
        found = [text or None for text in distinct.astype(str).tolist()]
    names = tuple(names) or tuple(name for name in found if name is not None)
    places = {name: index for index, name in enumerate(names)}
    codes = [NO_CLASS if name is None else places.get(name, NO_CLASS) for name in found]
    return np.array(codes, np.int32)[which], names


def _from_one_hot(
    source: str, values: np.ndarray, names: Sequence[str]
) -> tuple[np.ndarray, tuple[str, ...]]:
    width = values.shape[1]
    if names and len(names) != width:
        raise InputError(f"{source}: {len(names)} class names for {width} one-hot label columns")
    sound = (np.count_nonzero(values, axis=1) == 1) & (values.max(axis=1) == 1)
    codes = np.where(sound, values.argmax(axis=1), NO_CLASS).astype(np.int32)
    return codes, tuple(names) or tuple(map(str, range(width)))
