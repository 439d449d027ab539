"""NumPy archives as named columns, unpacked a few rows at a time."""

import math
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import IO

import numpy as np
from numpy.lib import format as npy

from hepnets.errors import InputError
from hepnets.jets.readers.stores import Chunk, Store, row_blocks


class _Member:
    """One array of the archive. Its rows must be asked for in order."""

    def __init__(self, stream: IO[bytes]) -> None:
        is_first_version = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        shape, self._by_column, self.dtype = read_header(stream)
        self.shape = shape or (1,)
        self.nbytes = math.prod(shape) * self.dtype.itemsize
        self._stream = stream

    def __getitem__(self, rows: slice) -> np.ndarray:
        if self._by_column:
            return self._whole[rows]
        return self._next((len(range(self.shape[0])[rows]), *self.shape[1:]))

    @cached_property
    def _whole(self) -> np.ndarray:
        return self._next(self.shape[::-1]).T

    def _next(self, shape: tuple[int, ...]) -> np.ndarray:
        data = self._stream.read(math.prod(shape) * self.dtype.itemsize)
        return np.frombuffer(data, self.dtype).reshape(shape)


@contextmanager
def open_npz(path: str, tree: str | None) -> Iterator[Store]:
    with zipfile.ZipFile(path) as archive, ExitStack() as streams:

        def member(name: str) -> _Member:
            array = _Member(streams.enter_context(archive.open(f"{name}.npy")))
            if array.dtype.hasobject:
                raise InputError(f"{path}: {name} is pickled, which is unsafe; save it zero-padded")
            return array

        def preview(name: str) -> np.ndarray:
            array = member(name)
            return np.zeros((0, *array.shape[1:]), array.dtype)

        def unpacked_bytes(names: Sequence[str]) -> int:
            return sum(member(name).nbytes for name in names)

        def chunks(names: Sequence[str]) -> Iterator[Chunk]:
            arrays = {name: member(name) for name in names}
            lengths = {name: array.shape[0] for name, array in arrays.items()}
            for rows in row_blocks(path, lengths, unpacked_bytes(names)):
                yield {name: array[rows] for name, array in arrays.items()}

        names = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
        yield Store(path, "NumPy", names, preview, unpacked_bytes, chunks)
