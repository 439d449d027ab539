"""The order in which an epoch visits the rows: arithmetic on row numbers, with no data.

Rows are stored in pages, in the order of their files. An epoch is cut into windows that fit in
memory. Each window takes its pages evenly from the whole sequence, so files of one class each
still give mixed batches. A window is cut into lanes, and each lane is shuffled and supplies its own
columns of every batch. A process that takes some columns therefore reads only some pages, and the
batches are the same for any number of processes.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

FILLER = -1
_LANES = 64


@dataclass(frozen=True)
class Order:
    """Every row once an epoch, in batches of `batch_rows`. `FILLER` stands in for the shortfall.

    Without a `seed` the rows keep their order.
    """

    page_rows: np.ndarray
    batch_rows: int
    window_rows: int  # at most, unless one batch is larger
    seed: int | None

    @property
    def batches(self) -> int:
        return math.ceil(self.page_rows.sum() / self.batch_rows)

    @property
    def window_edges(self) -> list[int]:
        """The first batch of each window, and then the number of batches."""
        count = math.ceil(self.batches / max(1, self.window_rows // self.batch_rows))
        return (self.batches * np.arange(count + 1) // count).tolist()

    def windows(self, epoch: int, first_batch: int = 0) -> Iterator[np.ndarray]:
        """The row numbers of consecutive batches, as (batches, `batch_rows`) for each window."""
        edges = self.window_edges
        pages = self._dealt_pages(len(edges) - 1, epoch)
        sizes = self.page_rows[pages]
        ends = np.cumsum(sizes)
        shifts = np.cumsum(self.page_rows)[pages] - ends  # from a place in the epoch to a row
        for window, (first, stop) in enumerate(pairwise(edges)):
            if stop <= first_batch:
                continue
            places = np.arange(first * self.batch_rows, stop * self.batch_rows)
            real = places[places < ends[-1]]
            rows = np.full(len(places), FILLER)
            rows[: len(real)] = real + shifts[np.searchsorted(ends, real, side="right")]
            yield self._in_lanes(rows, epoch, window)[max(0, first_batch - first) :]

    def _dealt_pages(self, windows: int, epoch: int) -> np.ndarray:
        """Each stretch of `windows` consecutive pages gives one page to every window."""
        count = len(self.page_rows)
        if self.seed is None:
            return np.arange(count)
        random = np.random.default_rng([self.seed, epoch])
        stretches = np.arange(math.ceil(count / windows) * windows).reshape(-1, windows)
        pages = random.permuted(random.permuted(stretches, axis=1).T, axis=1).ravel()
        return pages[pages < count]

    def _in_lanes(self, rows: np.ndarray, epoch: int, window: int) -> np.ndarray:
        batches = len(rows) // self.batch_rows
        if self.seed is None:
            return rows.reshape(batches, -1)
        random = np.random.default_rng([self.seed, epoch, 1 + window])
        columns = np.arange(1, _LANES) * self.batch_rows // _LANES
        lanes = np.split(rows, columns * batches)
        return np.hstack([random.permutation(lane).reshape(batches, -1) for lane in lanes])
