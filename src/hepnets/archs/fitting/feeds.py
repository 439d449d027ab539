"""Users' arrays, checked once and then served in batches."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hepnets.data.rows import Rows
from hepnets.errors import InputError
from hepnets.runtime.device import on_jax_cpu

_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)
_VALUES_PER_CHUNK = 2**17  # what stays in cache between the passes of a check
_VALUES_PER_BATCH = 2**18
_ACCELERATOR_FACTOR = 8


@dataclass(frozen=True)
class Feed:
    """One or more checked inputs. `batch` gives some of their rows as the model takes them."""

    count: int
    batch: Callable[[Rows], Any]
    batch_size: int  # a fast one for prediction
    filler: Any = 0.0  # for each input, a value that makes the cheapest row

    def prediction_batch_size(self, given: int | None) -> int:
        """The outputs do not depend on it, so a CPU always gets the size that suits its cache."""
        if given is not None and given < 0:
            raise InputError(f"batch_size must be positive, not {given}")
        return self.batch_size if on_jax_cpu() else given or _ACCELERATOR_FACTOR * self.batch_size

    @staticmethod
    def join(feeds: Sequence["Feed"]) -> "Feed":
        if len({feed.count for feed in feeds}) > 1:
            raise InputError(f"the inputs differ in length: {[feed.count for feed in feeds]} rows")
        if len(feeds) == 1:
            return feeds[0]
        return Feed(
            feeds[0].count,
            lambda rows: tuple(feed.batch(rows) for feed in feeds),
            min(feed.batch_size for feed in feeds),
            tuple(feed.filler for feed in feeds),
        )


def dense_feed(given: Any, row_shape: tuple[int, ...], name: str) -> Feed:
    """Rows of a fixed shape, all finite."""
    values = numbers(given, name)
    if values.ndim == 1 and row_shape == (1,):
        values = values[:, None]
    if values.shape[1:] != row_shape:
        expected = ", ".join(["rows", *map(str, row_shape)])
        raise InputError(f"{name} has shape {values.shape}; expected ({expected})")
    require_finite(values, name)
    batch_size = int(np.clip(_VALUES_PER_BATCH // np.prod(row_shape), 16, 4096))
    return Feed(len(values), lambda rows: values[rows].astype(np.float32, copy=False), batch_size)


def numbers(given: Any, name: str) -> np.ndarray:
    """A numeric array with at least one axis, without a copy where possible."""
    if np.ma.is_masked(given):
        position = np.argwhere(np.ma.getmaskarray(given))[0].tolist()
        raise InputError(f"{name}{position} is masked, but only particles can be left out")
    try:
        values = np.asarray(given)
        values = values if values.dtype.kind in "fiub" else values.astype(float, casting="unsafe")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not an array of numbers ({error})") from None
    if values.ndim == 0:
        raise InputError(f"{name} must have one entry for each row, not be {given!r}")
    return values


def chunks(values: np.ndarray) -> list[slice]:
    rows = max(1, _VALUES_PER_CHUNK * len(values) // max(1, values.size))
    return [slice(start, start + rows) for start in range(0, len(values), rows)]


def first_non_finite(
    values: np.ndarray, matters: Callable[[slice], np.ndarray] | None = None
) -> list[int] | None:
    """The position of the first value that is NaN or infinite in single precision, if any.

    `matters` says, for a range of rows, which entries count; it is asked only when needed.
    """
    if values.dtype.kind != "f" or values.size == 0:
        return None
    for rows in chunks(values):
        sizes = np.abs(values[rows])
        if float(sizes.max()) <= _LARGEST_FLOAT32:
            continue
        bad = ~(sizes <= np.float32(_LARGEST_FLOAT32))
        if matters is not None:
            bad &= matters(rows)
        if bad.any():
            first, *rest = np.argwhere(bad)[0].tolist()
            return [rows.start + first, *rest]
    return None


def require_finite(values: np.ndarray, name: str) -> None:
    if position := first_non_finite(values):
        raise InputError(f"{name}{position} is {values[*position]}; it must be finite")
