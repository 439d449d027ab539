"""Ragged data as one flat array and offsets: row i is `flat[offsets[i] : offsets[i + 1]]`."""

import math

import numpy as np

from hepnets.data.rows import Rows

OFFSETS = {"holds": "offsets"}  # as metadata, it marks the field of a dataclass that holds them


def offsets_of(counts: np.ndarray) -> np.ndarray:
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=offsets[1:])
    return offsets


def runs(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The indices `start, start + 1, ...`, `count` of them for each start, end to end."""
    offsets = offsets_of(counts)
    indices = np.repeat(starts - offsets[:-1], counts)
    indices += np.arange(offsets[-1])
    return indices


def located(offsets: np.ndarray, rows: Rows) -> tuple[np.ndarray, Rows]:
    """The number of entries in each of the `rows`, and where those entries are."""
    starts, stops = offsets[:-1][rows], offsets[1:][rows]
    counts = stops - starts
    if isinstance(rows, slice) and rows.step in (None, 1) and len(counts):
        return counts, slice(starts[0], stops[-1])
    return counts, runs(starts, counts)


def padded(flat: np.ndarray, counts: np.ndarray, slots: int, filler: float = 0) -> np.ndarray:
    """Rows of `counts` entries, each filled up to `slots`: (rows, slots, …) in single precision."""
    result = np.full((len(counts), slots, *flat.shape[1:]), filler, np.float32)
    lengths = np.stack([counts, slots - counts], axis=1) * math.prod(flat.shape[1:])
    # A mask over single numbers lets NumPy copy each row as one run.
    result.reshape(-1)[np.tile([True, False], len(counts)).repeat(lengths.ravel())] = flat.ravel()
    return result


def row_of(flat_indices: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The row that holds each of the given entries."""
    return np.searchsorted(offsets, flat_indices, side="right") - 1


def spread(per_row: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Each row's value, once for each of its entries."""
    return per_row.repeat(offsets[1:] - offsets[:-1])


def reduce_rows(
    operation: np.ufunc, flat: np.ndarray, offsets: np.ndarray, dtype: type = np.float64
) -> np.ndarray:
    """`operation` over the entries of each row, and zero for an empty row."""
    filled = offsets[1:] > offsets[:-1]
    result: np.ndarray = np.zeros(len(filled), dtype)
    result[filled] = operation.reduceat(flat, offsets[:-1][filled], dtype=dtype)
    return result


def row_sums(flat: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """In double precision."""
    return reduce_rows(np.add, flat, offsets)


def row_maxima(flat: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """For each entry, the largest in its row."""
    return spread(reduce_rows(np.maximum, flat, offsets, flat.dtype.type), offsets)


def offsets_after(keep: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The offsets of `flat[keep]`, for a boolean `keep`."""
    return offsets_of(reduce_rows(np.add, keep, offsets, np.int64))


def descending_keys(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Integers that sort positive float32 `values` by row, then from largest to smallest.

    Positive floats sort like their bits, and one sort of integers is far quicker than `lexsort`.
    """
    return spread(np.arange(len(offsets) - 1) << 32, offsets) - values.view(np.int32)


def sorted_descending(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Each row of positive float32 `values` from largest to smallest."""
    return (-np.sort(descending_keys(values, offsets))).astype(np.int32).view(np.float32)
