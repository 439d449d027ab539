"""The arrays that the kinematic helpers are given, and those that they change in place."""

from typing import Any

import numpy as np

from hepnets.errors import InputError


def floats(given: Any, name: str) -> np.ndarray:
    """In double precision. Masked entries become 0, like padding."""
    try:
        return np.asarray(np.ma.filled(given, 0), np.float64)
    except (TypeError, ValueError):
        raise InputError(
            f"{name} must be numbers in a regular array; pad jets of different lengths with "
            "zeros, or give one at a time"
        ) from None


def vectors(given: Any, name: str, columns: int, or_more: bool = False) -> np.ndarray:
    """`floats` with so many `columns` along the last axis."""
    array = floats(given, name)
    found = array.shape[-1] if array.ndim else 0
    if found < columns or (found > columns and not or_more):
        expected = f"{columns} or more" if or_more else columns
        raise InputError(f"{name} must have {expected} columns, but has shape {array.shape}")
    return array


def returned(result: np.ndarray, given: Any, name: str, copy: bool) -> np.ndarray:
    """`result`, which without `copy` is written into the array that was `given`."""
    if copy or not isinstance(given, np.ndarray):
        return result
    if given.dtype.kind != "f":
        raise InputError(f"{name} holds {given.dtype}, so cannot change in place; pass copy=True")
    np.copyto(given, result)
    return given
