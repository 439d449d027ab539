"""Columns that are copied from a file as they are. A null is a masked value."""

from collections.abc import Sequence

import numpy as np

from hepnets.errors import InputError

# Text that a spreadsheet would run, unless it is a signed number. A lone sign is no formula.
FORMULA = r"^(\s*[=@]|\s*[+-].|[\t\r])"
SIGNED_NUMBER = r"^[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def as_type(values: np.ndarray, dtype: np.dtype) -> np.ndarray | None:
    """The same values as `dtype`, or None if that would change any. Text keeps its width."""
    if values.dtype == dtype or values.dtype.kind + dtype.kind in ("UU", "SS"):
        return values
    if np.ma.is_masked(values) and values.mask.all():  # type: ignore[attr-defined]
        return np.ma.array(np.zeros(len(values), dtype), mask=True)
    if not ({values.dtype.kind, dtype.kind} <= set("biuf") or values.dtype.kind == dtype.kind):
        return None
    present = np.ma.compressed(values)
    with np.errstate(all="ignore"):
        converted = present.astype(dtype)
        same = np.array_equal(converted.astype(values.dtype), present, equal_nan=True)
        if same and (dtype.kind not in "iu" or np.array_equal(converted < 0, present < 0)):
            return values.astype(dtype)
    return None


def joined_column(name: str, parts: Sequence[np.ndarray]) -> np.ndarray:
    """`np.concatenate`, with the nulls, in a type that holds every value exactly."""
    concatenate = np.ma.concatenate if any(map(np.ma.is_masked, parts)) else np.concatenate
    for dtype in dict.fromkeys(part.dtype for part in parts):
        converted = [values for part in parts if (values := as_type(part, dtype)) is not None]
        if len(converted) == len(parts):
            return concatenate(converted)
    kinds = " and ".join(dict.fromkeys(str(part.dtype) for part in parts))
    raise InputError(f"the kept column {name} holds {kinds} values, which no one type holds")
