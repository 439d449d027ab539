"""NumPy archives as named columns."""

import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import numpy as np

from hepnets.core.files import open_binary
from hepnets.data.blocks import aligned_blocks
from hepnets.data.npz import Member, array_names
from hepnets.errors import InputError
from hepnets.jets.readers.stores import Chunk, ColumnStore, Tables


@contextmanager
def open_tables(path: str) -> Iterator[Tables]:
    with open_binary(path) as file, zipfile.ZipFile(file) as archive, ExitStack() as streams:

        def member(name: str) -> Member:
            array = Member(streams.enter_context(archive.open(f"{name}.npy")))
            if array.dtype.hasobject:
                raise InputError(f"{path}: {name} is pickled, which is unsafe; save it zero-padded")
            return array

        def preview(name: str) -> np.ndarray:
            array = member(name)
            return np.zeros((0, *array.shape[1:]), array.dtype)

        def rows(name: str) -> int:
            with archive.open(f"{name}.npy") as stream:
                return Member(stream).shape[0]

        def unpacked_bytes(names: Sequence[str]) -> int:
            return sum(member(name).stored().unpacked_bytes for name in names)

        def chunks(names: Sequence[str]) -> Iterator[Chunk]:
            return aligned_blocks(path, {name: member(name).stored() for name in names})

        store = ColumnStore(
            path, "NumPy", array_names(archive), preview, rows, unpacked_bytes, chunks
        )
        yield {None: lambda: store}
