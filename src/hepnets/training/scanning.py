"""One pass over labelled rows, which leaves only what judging needs of them."""

import ctypes
import tempfile
from collections.abc import Callable, Iterator, Mapping
from typing import IO, Any

import numpy as np

from hepnets.files import PathLike
from hepnets.training.protocols import Columns, Data, Digest, Predictions, Predictor
from hepnets.training.streams import Stream

_BYTES_IN_MEMORY = 8 << 20  # for each column
_BLOCKS_BETWEEN_TRIMS = 32


def scanned(
    predictor: Predictor[Data] | None,
    rows: Data | Stream[Data],
    digest: Callable[[Data], Digest],
    scratch: PathLike | None = None,
) -> tuple[Any, Predictions]:
    """The digest of all `rows`, and the predictions for them if there is a predictor."""
    digests, columns = [], _GrowingColumns(scratch)
    for count, block in enumerate(rows if isinstance(rows, Stream) else [rows], 1):
        digests.append(digest(block))
        if predictor:
            columns.append(predictor.predict(block))
        if count % _BLOCKS_BETWEEN_TRIMS == 0:
            _return_freed_memory()
    whole = type(digests[0]).concatenate(digests)
    digests.clear()
    _return_freed_memory()
    return whole, columns


def _return_freed_memory() -> None:
    """glibc keeps the holes that blocks leave between digests: a gigabyte in ten million jets."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


class _GrowingColumns(Mapping[str, np.ndarray]):
    """Long columns stay on disk: ten million jets have 800 MB of scores for ten classes."""

    def __init__(self, folder: PathLike | None) -> None:
        self._folder = None if folder is None else str(folder)
        self._columns: dict[str, tuple[IO[bytes], np.dtype]] = {}

    def append(self, columns: Columns) -> None:
        for name, values in columns.items():
            if name not in self._columns:
                self._columns[name] = self._new_file(), values.dtype
            file, dtype = self._columns[name]
            file.write(values.astype(dtype, copy=False).tobytes())

    def _new_file(self) -> IO[bytes]:
        return tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY, dir=self._folder)

    def __getitem__(self, name: str) -> np.ndarray:
        file, dtype = self._columns[name]
        file.seek(0)
        return np.frombuffer(file.read(), dtype)

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __del__(self) -> None:
        for file, _ in self._columns.values():
            file.close()
