"""One pass over labelled rows, which leaves only what judging needs of them."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from typing import IO, Any

import numpy as np

from hepnets.core.files import PathLike
from hepnets.data.rows import Columns, Data, Predictions
from hepnets.training.protocols import Digest, Predictor
from hepnets.training.streams import Stream

_BYTES_IN_MEMORY = 8 << 20  # for each column


def scanned(
    predictor: Predictor[Data] | None,
    rows: Data | Stream[Data],
    digest: Callable[[Data], Digest],
    scratch: PathLike | None = None,
) -> tuple[Any, Predictions]:
    """The digest of all `rows`, and the predictions for them if there is a predictor."""
    digests, columns = [], _GrowingColumns(scratch)
    for block in rows if isinstance(rows, Stream) else [rows]:
        digests.append(digest(block))
        if predictor:
            columns.append(predictor.predict(block))
    return type(digests[0]).concatenate(digests), columns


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
