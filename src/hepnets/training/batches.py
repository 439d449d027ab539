"""Stored rows in batches, in the order that `data.order` computes."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, Generic, NamedTuple, Self

import keras
import numpy as np

from hepnets.core.threads import in_threads
from hepnets.data.order import FILLER, Order
from hepnets.data.rows import Data
from hepnets.training.streams import Stored, stored


class Labelled(NamedTuple):
    """Rows in memory, as a network takes them.

    `inputs` maps row indices to the network's input (an array, or a tuple or dict of them), so
    that ragged data are padded one batch at a time. `targets` has the structure of the output.
    """

    inputs: Callable[[np.ndarray], Any]
    targets: Any
    weights: np.ndarray | None = None


@dataclass(frozen=True)
class Examples(Generic[Data]):
    """Rows, and how those of them that are in memory become a network's arrays."""

    rows: Stored[Data]
    labelled: Callable[[Data], Labelled]

    @classmethod
    def in_memory(cls, count: int, labelled: Labelled) -> Self:
        numbers: Any = range(count)
        return cls(stored(numbers), lambda _: labelled)


def plain_batches(
    rows: Stored[Data], size: int, seed: int | None, epoch: int
) -> Iterator[tuple[Data, np.ndarray]]:
    """For each batch, data that include its rows and where in them those are. The last is short."""
    windows = Order(rows.page_rows, size, rows.window_rows, seed).windows(epoch)
    for data, places in in_threads(rows.fetch, (w[w != FILLER] for w in windows), threads=1):
        for start in range(0, len(places), size):
            yield data, places[start : start + size]


class Batches:
    """This process's part of every batch, all of one shape. Filler rows have weight zero.

    A batch has at most `most_rows`, a multiple of `parts`, and is filled up until each part
    divides among `devices`. The process has those numbered `own`.
    """

    def __init__(
        self, examples: Examples, most_rows: int, parts: int, seed: int, devices: int, own: range
    ) -> None:
        self._examples, rows = examples, examples.rows
        part_rows = math.ceil(rows.count / (math.ceil(rows.count / most_rows) * parts))
        self._order = Order(rows.page_rows, parts * part_rows, rows.window_rows, seed)
        device_rows = parts * math.ceil(part_rows / devices)
        self._filled_rows = devices * device_rows
        self._own_columns = slice(own.start * device_rows, own.stop * device_rows)
        # Keras averages over filler rows too; this makes the epoch's loss the true mean.
        self._weight = len(self) * self._filled_rows / rows.count
        self._latest: tuple[Any, Labelled] | None = None

    def __len__(self) -> int:
        return self._order.batches

    def makers(self, epoch: int, first: int = 0) -> Iterator[Callable[[], tuple]]:
        """For each batch from `first` on, a function that gives its (inputs, targets, weights)."""
        # A resumed epoch must take its window whole. The filler rows are copies of the window's
        # first, and though they weigh nothing, their particles change the order of the sums.
        start = max(edge for edge in self._order.window_edges if edge <= first)
        return islice(self._makers(self._order.windows(epoch, start)), first - start, None)

    def _makers(self, windows: Iterator[np.ndarray]) -> Iterator[Callable[[], tuple]]:
        for labelled, places, real in in_threads(self._fetch, windows, threads=1):
            for batch in zip(places, real, strict=True):
                yield partial(self._batch, labelled, *batch)

    def _fetch(self, window: np.ndarray) -> tuple[Labelled, np.ndarray, np.ndarray]:
        filling = [(0, 0), (0, self._filled_rows - window.shape[1])]
        rows = np.pad(window, filling, constant_values=FILLER)[:, self._own_columns]
        real = rows != FILLER
        rows[~real] = np.resize(rows[real], np.count_nonzero(~real))
        data, places = self._examples.rows.fetch(rows)
        if self._latest is None or self._latest[0] is not data:
            self._latest = data, self._examples.labelled(data)
        return self._latest[1], places, real

    def _batch(self, labelled: Labelled, rows: np.ndarray, real: np.ndarray) -> tuple:
        weights = self._weight * real * (1 if labelled.weights is None else labelled.weights[rows])
        targets = keras.tree.map_structure(lambda column: column[rows], labelled.targets)
        return labelled.inputs(rows), targets, weights.astype(np.float32)
