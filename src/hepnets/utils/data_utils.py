"""Splitting data sets and encoding their labels."""

from numbers import Integral
from typing import Any

import numpy as np

from hepnets.errors import InputError


def data_split(
    *args: Any, train: float = -1, val: float = 0.0, test: float = 0.1, shuffle: bool = True
) -> list[Any]:
    """Split data sets of equal length alike: `[X_train, X_val, X_test, Y_train, ...]`.

    An integer is a number of rows and a float a fraction. `train=-1` takes what is left, and
    `val=0` leaves the validation sets out of the list. `np.random.seed` fixes the shuffle.
    """
    lengths = [len(data) for data in args]
    if len(set(lengths)) != 1:
        raise InputError(f"data_split needs data sets of one length, but got lengths {lengths}")
    total = lengths[0]
    val_rows, test_rows = _row_count("val", val, total), _row_count("test", test, total)
    rest = total - val_rows - test_rows
    train_rows = max(rest, 0) if train == -1 else _row_count("train", train, total)
    if train_rows > rest:
        raise InputError(f"train={train}, val={val} and test={test} need more than {total} rows")
    order = np.random.permutation(total) if shuffle else np.arange(total)  # noqa: NPY002
    parts = [order[:train_rows], order[train_rows : train_rows + test_rows]]
    if val_rows:
        parts.insert(1, order[-val_rows:])
    return [_take(data, rows) for data in args for rows in parts]


def to_categorical(labels: Any, num_classes: int | None = None) -> np.ndarray:
    """One-hot rows, (labels, num_classes), for whole numbers from 0 to `num_classes - 1`."""
    values = np.asarray(labels)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1 or values.dtype.kind not in "biuf":
        raise InputError(
            f"labels must be one number a row, but have shape {values.shape} "
            f"and type {values.dtype}"
        )
    with np.errstate(invalid="ignore"):
        classes = values.astype(np.intp)
    width = int(classes.max(initial=-1)) + 1 if num_classes is None else num_classes
    bad = (classes != values) | (classes < 0) | (classes >= width)
    if bad.any():
        row = int(bad.argmax())
        highest = "" if num_classes is None else f" to {num_classes - 1}"
        raise InputError(f"labels[{row}] is {values[row]}, not a whole number from 0{highest}")
    one_hot = np.zeros((len(classes), width))
    one_hot.reshape(-1)[np.arange(len(classes)) * width + classes] = 1
    return one_hot


def _row_count(name: str, size: float, total: int) -> int:
    if not (size >= 0 and (isinstance(size, Integral) or size <= 1)):
        raise InputError(f"{name} must be a number of rows or a fraction up to 1, not {size}")
    rows = int(size if isinstance(size, Integral) else size * total)
    if size and not rows:
        raise InputError(f"{name}={size} of {total} rows is less than one row")
    return rows


def _take(data: Any, rows: np.ndarray) -> Any:
    if isinstance(data, list | tuple):
        return [data[row] for row in rows]
    return data.take(rows, axis=0) if hasattr(data, "take") else data[rows]
