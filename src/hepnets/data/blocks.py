"""Reading a file a block of rows at a time, and the limits on what it may unpack to."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from hepnets.core.files import PathLike, file_size
from hepnets.errors import InputError

BLOCK_BYTES = 16 << 20  # of unpacked columns, padding included; no result depends on it

MAX_HELD_BYTES = 32 * 10**9
MAX_ROW_BYTES = 100 * 10**6
MAX_COMPRESSION = 200  # of a file too large to hold; padded jets reach about 10


@dataclass(frozen=True)
class StoredArray:
    """An array in a file, which unpacks in pieces: baskets, clusters or compressed chunks."""

    rows: int
    unpacked_bytes: int
    read: Callable[[int, int], Any]  # the rows from start to stop, asked for in order
    piece_end: Callable[[int], int] = int  # the first end of a piece at or after a row


def rows_in_a_block(path: PathLike, rows: int, unpacked_bytes: int) -> int:
    """How many of a file's rows make a block. Refuses a file that no stream should unpack."""
    check_compression(path, unpacked_bytes)
    row_bytes = max(unpacked_bytes / max(rows, 1), 1)
    if row_bytes > MAX_ROW_BYTES:
        raise InputError(
            f"{path}: a row unpacks to {row_bytes / 1e6:,.0f} MB, over the limit of "
            f"{MAX_ROW_BYTES / 1e6:.0f} MB"
        )
    return max(1, int(BLOCK_BYTES / row_bytes))


def check_compression(path: PathLike, unpacked_bytes: int) -> None:
    if unpacked_bytes > MAX_COMPRESSION * file_size(path):
        check_held(
            path, unpacked_bytes, f"for a file that is compressed over {MAX_COMPRESSION} times"
        )


def check_held(path: PathLike, unpacked_bytes: float, where: str) -> None:
    if unpacked_bytes > MAX_HELD_BYTES:
        raise InputError(
            f"{path}: unpacks to {unpacked_bytes / 1e9:,.0f} GB, over the limit of "
            f"{MAX_HELD_BYTES / 1e9:.0f} GB {where}"
        )


def aligned_blocks(path: PathLike, arrays: Mapping[str, StoredArray]) -> Iterator[dict[str, Any]]:
    """The same rows of every array, a block at a time. Each piece is unpacked just once."""
    if len({array.rows for array in arrays.values()}) > 1:
        listing = ", ".join(f"{name} has {array.rows}" for name, array in arrays.items())
        raise InputError(f"{path}: the arrays differ in their number of rows: {listing}")
    largest = max(arrays.values(), key=lambda array: array.unpacked_bytes)
    step = rows_in_a_block(path, largest.rows, sum(a.unpacked_bytes for a in arrays.values()))
    cursors = {name: _Cursor(path, array) for name, array in arrays.items()}
    start = 0
    while start < largest.rows:
        # A block ends with a piece of the largest array, which then never needs joining.
        stop = min(largest.piece_end(min(start + step, largest.rows)), largest.rows)
        if stop - start > 2 * step:
            stop = start + step
        yield {name: cursor.take(start, stop) for name, cursor in cursors.items()}
        start = stop


class _Cursor:
    """Hands out an array's rows in order, and holds the rest of the last piece."""

    def __init__(self, path: PathLike, array: StoredArray) -> None:
        self._path, self._array = path, array
        self._held: Any = None
        self._held_stop = 0

    def take(self, start: int, stop: int) -> Any:
        array = self._array
        if stop > self._held_stop:
            first, end = self._held_stop, min(array.piece_end(stop), array.rows)
            size = array.unpacked_bytes * (end - first) / array.rows
            check_held(self._path, size, "for what is stored in one piece")
            fresh = array.read(first, end)
            self._held = fresh if first == start else np.concatenate([self._held, fresh])
            self._held_stop = end
        held = self._held
        if stop == self._held_stop:
            self._held = None
            return held
        self._held = held[stop - start :]
        return held[: stop - start]
