"""Ragged data as one flat array and offsets: row i is `flat[offsets[i] : offsets[i + 1]]`."""

import numpy as np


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


def row_of(flat_indices: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The row that holds each of the given entries."""
    return np.searchsorted(offsets, flat_indices, side="right") - 1


def spread(per_row: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Each row's value, once for each of its entries."""
    return np.repeat(per_row, np.diff(offsets))


def reduce_rows(
    operation: np.ufunc, flat: np.ndarray, offsets: np.ndarray, dtype: type = np.float64
) -> np.ndarray:
    """`operation` over the entries of each row, and zero for an empty row."""
    filled = offsets[1:] > offsets[:-1]
    result = np.zeros(len(filled), dtype)
    result[filled] = operation.reduceat(flat, offsets[:-1][filled], dtype=dtype)
    return result


def row_sums(flat: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """In double precision."""
    return reduce_rows(np.add, flat, offsets)


def offsets_after(keep: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The offsets of `flat[keep]`, for a boolean `keep`."""
    return offsets_of(reduce_rows(np.add, keep, offsets, np.int64))
