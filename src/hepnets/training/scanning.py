"""One pass over labelled rows, which leaves only what judging needs of them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from tempfile import SpooledTemporaryFile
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
    digests, columns = [], _GrowingColumns(str(scratch) if scratch else None)
    for block in rows if isinstance(rows, Stream) else [rows]:
        digests.append(digest(block))
        if predictor:
            columns.append(predictor.predict(block))
    return type(digests[0]).concatenate(digests), columns


class _GrowingColumns(Mapping[str, np.ndarray]):
    """Long columns stay on disk: ten million jets have 800 MB of scores for ten classes."""

    def __init__(self, folder: str | None) -> None:
        new_file = partial(SpooledTemporaryFile, _BYTES_IN_MEMORY, dir=folder)
        self._files: dict[str, IO[bytes]] = defaultdict(new_file)
        self._types: dict[str, np.dtype] = {}

    def append(self, columns: Columns) -> None:
        for name, values in columns.items():
            dtype = self._types.setdefault(name, values.dtype)
            self._files[name].write(values.astype(dtype, copy=False).tobytes())

    def __getitem__(self, name: str) -> np.ndarray:
        dtype, file = self._types[name], self._files[name]
        file.seek(0)
        return np.frombuffer(file.read(), dtype)

    def __iter__(self) -> Iterator[str]:
        return iter(self._types)

    def __len__(self) -> int:
        return len(self._types)

    def __del__(self) -> None:
        for file in self._files.values():
            file.close()
