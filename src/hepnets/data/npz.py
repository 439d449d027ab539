"""The arrays of a NumPy archive, unpacked a few rows at a time."""

import math
import zipfile
from typing import IO

import numpy as np
from numpy.lib import format as npy

from hepnets.data.blocks import StoredArray


def array_names(archive: zipfile.ZipFile) -> list[str]:
    return [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]


class Member:
    """One array of an archive, of which only the header has been read."""

    def __init__(self, stream: IO[bytes]) -> None:
        is_first_version = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        shape, self._by_column, self.dtype = read_header(stream)
        self.shape = shape or (1,)
        self._stream = stream

    def stored(self) -> StoredArray:
        rows, size = self.shape[0], math.prod(self.shape) * self.dtype.itemsize
        # An array saved column by column has no whole row before its end.
        return StoredArray(rows, size, self._next, lambda row: rows if self._by_column else row)

    def _next(self, start: int, stop: int) -> np.ndarray:
        shape = (stop - start, *self.shape[1:])
        data = self._stream.read(math.prod(shape) * self.dtype.itemsize)
        return np.frombuffer(data, self.dtype).reshape(shape, order="F" if self._by_column else "C")
