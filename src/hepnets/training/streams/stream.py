"""What every stream offers, and streams whose rows can be fetched in any order."""

import ctypes
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import wraps
from typing import Any, Generic, TypeVar

import numpy as np

from hepnets.core.threads import in_threads
from hepnets.data.rows import Columns, Data
from hepnets.errors import InputError
from hepnets.training import cluster

Result = TypeVar("Result")

PAGE_ROWS = 256
_MOST_SAMPLED_PAGES = 2048
_MAPPED_ROWS = 4096
_BLOCKS_BETWEEN_TRIMS = 32


class Stream(ABC, Generic[Data]):
    """Jets or tracks that need not fit in memory. Iterating gives them in blocks, in order."""

    def __iter__(self) -> Iterator[Data]:
        for count, block in enumerate(self._in_order(), 1):
            yield block
            if count % _BLOCKS_BETWEEN_TRIMS == 0:
                _return_freed_memory()

    @abstractmethod
    def _in_order(self) -> Iterator[Data]: ...

    @abstractmethod
    def stored(self) -> "Stored[Data]":
        """The same rows, in a form that training can shuffle."""

    def load(self) -> Data:
        """All the rows at once."""
        return _joined(list(self))

    def map(self, arrays: Callable[[Data], Any]) -> "Mapped[Data]":
        """For `hepnets.archs`. `arrays` takes a block to (x, y) or (x, y, sample_weight)."""
        return Mapped(self, arrays)


class Stored(Stream[Data]):
    """A stream of known length. `window_rows` of its rows fit in memory at a time."""

    page_rows: np.ndarray
    window_rows: int

    @abstractmethod
    def fetch(self, rows: np.ndarray) -> tuple[Data, np.ndarray]:
        """Data that include the `rows`, an array of any shape, and where in them each is."""

    @abstractmethod
    def derived(self, change: Callable[[Data], Data]) -> "Stored[Data]":
        """The rows after `change`, which is applied to each block just once."""

    @property
    def count(self) -> int:
        return int(self.page_rows.sum())

    def stored(self) -> "Stored[Data]":
        return self

    def _in_order(self) -> Iterator[Data]:
        return in_threads(self.block, self.blocks(), threads=1)

    def blocks(self) -> list[range]:
        step = math.ceil(self.window_rows / 4)
        return [range(start, min(start + step, self.count)) for start in range(0, self.count, step)]

    def block(self, rows: range) -> Data:
        return self._exactly(np.arange(rows.start, rows.stop))

    def survey(self, measure: Callable[[Data], Result]) -> list[Result]:
        """`measure` of each block, as JSON values. The processes of a job share the reading."""
        return cluster.shared_map(lambda rows: measure(self.block(rows)), self.blocks())

    def sample(self, count: int, kinds: Callable[[Data], np.ndarray] | None = None) -> Data:
        """About `count` rows, taken evenly, and with a row of every value that `kinds` gives."""
        pages = _evenly(len(self.page_rows), max(_MOST_SAMPLED_PAGES, count // PAGE_ROWS))
        ends = np.cumsum(self.page_rows[pages])
        places = _evenly(ends[-1], count)
        shifts = np.cumsum(self.page_rows)[pages] - ends
        rows = places + shifts[np.searchsorted(ends, places, side="right")]
        if kinds and len(rows) < self.count:
            rows = np.union1d(rows, self._one_of_each(kinds))
        parts = np.split(rows, np.searchsorted(rows, [block.start for block in self.blocks()]))
        return _joined([self._exactly(part) for part in parts if len(part)])

    def _one_of_each(self, kinds: Callable[[Data], np.ndarray]) -> list[int]:
        def firsts(block: Data) -> list[list[int]]:
            return np.transpose(np.unique(kinds(block), return_index=True)).tolist()

        found = zip(self.blocks(), self.survey(firsts), strict=True)
        return list({kind: rows[i] for rows, pairs in found for kind, i in pairs}.values())

    def _exactly(self, rows: np.ndarray) -> Data:
        data, places = self.fetch(rows)
        is_run = (np.diff(places) == 1).all()
        return data[slice(places[0], places[-1] + 1) if is_run else places]


class Held(Stored[Data]):
    """Rows that are in memory already."""

    def __init__(self, data: Data) -> None:
        if len(data) == 0:
            raise InputError("there are no rows")
        self._data = data
        self.page_rows = np.diff([*range(0, len(data), PAGE_ROWS), len(data)])
        self.window_rows = 4 * len(data)  # so that they are one block

    def fetch(self, rows: np.ndarray) -> tuple[Data, np.ndarray]:
        return self._data, rows

    def derived(self, change: Callable[[Data], Data]) -> Stored[Data]:
        return Held(change(self._data))

    def load(self) -> Data:
        return self._data


@dataclass(frozen=True)
class Mapped(Generic[Data]):
    """A stream whose blocks become a network's arrays."""

    stream: Stream[Data]
    arrays: Callable[[Data], Any]

    def __iter__(self) -> Iterator[Any]:
        for block in self.stream:
            for start in range(0, len(block), _MAPPED_ROWS):  # padding takes memory
                yield self.arrays(block[start : start + _MAPPED_ROWS])


def stored(rows: Data | Stream[Data]) -> Stored[Data]:
    return rows.stored() if isinstance(rows, Stream) else Held(rows)


def loaded(rows: Data | Stream[Data]) -> Data:
    return rows.load() if isinstance(rows, Stream) else rows


def blockwise(predict: Callable[[Any, Data], Columns]) -> Callable[[Any, Any], Columns]:
    """Lets a `predict` method take a stream too."""

    @wraps(predict)
    def predict_any(self: Any, data: Any) -> Columns:
        if not isinstance(data, Stream):
            return predict(self, data)
        parts = [predict(self, block) for block in data]
        return {name: np.concatenate([part.pop(name) for part in parts]) for name in [*parts[0]]}

    return predict_any


def _return_freed_memory() -> None:
    """glibc keeps the holes that blocks leave between results: 600 MB in ten million jets."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def _joined(blocks: list[Data]) -> Data:
    return type(blocks[0]).concatenate(blocks)


def _evenly(total: int, count: int) -> np.ndarray:
    return np.linspace(0, total - 1, min(total, count)).astype(np.int64)
