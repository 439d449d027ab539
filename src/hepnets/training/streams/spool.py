"""Rows unpacked once into scratch files, from which any of them can be read back quickly."""

import tempfile
import weakref
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from hepnets.core.files import is_disk_full
from hepnets.data.rows import Data
from hepnets.training import cluster
from hepnets.training.streams.pages import ROWS, SERIAL, SOURCE, PageFile, PageWriter, Scratch
from hepnets.training.streams.stream import Stored

_WINDOW_BYTES = 128 << 20
_MOST_WINDOW_ROWS = 1 << 20

# Yields a source's blocks in order, each divided into the same number of parts.
Divided = Callable[[], Iterable[Sequence[Data]]]


class Spool(Stored[Data]):
    """The pages of several scratch files, in the order of their sources."""

    def __init__(self, scratch: Scratch[Data], files: Sequence[PageFile]) -> None:
        self._scratch, self._files = scratch, files
        # One column a page: the index's first three values, the file, and the place in that.
        pages = np.hstack(
            [np.zeros((5, 0), np.int64)]
            + [
                [*f.index.T[[SOURCE, SERIAL, ROWS]], [n] * len(f.index), range(len(f.index))]
                for n, f in enumerate(files)
            ]
        )
        _, _, self.page_rows, self._file, self._place = pages[:, np.lexsort(pages[1::-1])]
        self._ends = np.cumsum(self.page_rows)
        size = sum(file.size for file in files)
        self.window_rows = min(_MOST_WINDOW_ROWS, 1 + _WINDOW_BYTES * self.count // max(size, 1))
        self._whole: tuple[Data, np.ndarray] | None = None

    def fetch(self, rows: np.ndarray) -> tuple[Data, np.ndarray]:
        page = np.searchsorted(self._ends, rows, side="right")
        if self.count <= self.window_rows:
            data, shifts = self._whole = self._whole or self._read(np.arange(len(self._ends)))
        else:
            data, shifts = self._read(np.flatnonzero(np.bincount(page.ravel())))
        return data, rows + shifts[page]

    def derived(self, change: Callable[[Data], Data]) -> Stored[Data]:
        def changed(rows: range) -> list[list[Data]]:
            return [[change(self.block(rows))]]

        return spooled(self._scratch, [partial(changed, rows) for rows in self.blocks()], 1)[0]

    def first_rows(self) -> list[Data]:
        """A row of each layout."""
        firsts = np.sort(np.unique(self._file, return_index=True)[1])
        return [self._read(firsts[i : i + 1])[0][:1] for i in range(len(firsts))]

    def _read(self, pages: np.ndarray) -> tuple[Data, np.ndarray]:
        """The pages' rows, and for each page what to add to a row's number to find it there."""
        files = self._file[pages]
        in_file = {n: pages[files == n] for n in dict.fromkeys(files.tolist())}
        parts = [
            self._scratch.put_together(self._files[n].layout, self._files[n].read(self._place[own]))
            for n, own in in_file.items()
        ]
        pages = np.concatenate(list(in_file.values()))
        shifts = np.zeros(len(self._ends), np.int64)
        shifts[pages] = np.cumsum(self.page_rows[pages]) - self._ends[pages]
        return self._scratch.kind.concatenate(parts), shifts


def spooled(scratch: Scratch[Data], sources: Sequence[Divided], parts: int) -> list[Spool[Data]]:
    """A spool for each part of the sources. The processes of a job share the reading."""
    try:
        writers = [PageWriter(scratch) for _ in range(parts)]
        for source in cluster.share_of(range(len(sources))):
            for blocks in sources[source]():
                for writer, block in zip(writers, blocks, strict=True):
                    writer.add(source, block)
            for writer in writers:
                writer.end(source)
        files = [writer.files() for writer in writers]
        return [Spool(scratch, _of_all_processes(own) if scratch.shared else own) for own in files]
    except OSError as error:
        if not is_disk_full(error):
            raise
        raise OSError(
            f"{scratch.folder or tempfile.gettempdir()} has no room for the unpacked rows "
            f"({error.strerror}); choose another folder for them (--scratch)"
        ) from error


def _of_all_processes(own: list[PageFile]) -> list[PageFile]:
    described = cluster.exchange([file.description() for file in own])
    files = [PageFile.from_description(one) for of_process in described for one in of_process]
    if cluster.is_leader():  # which is the last to finish
        for file in files:
            weakref.finalize(file.handle, Path(file.handle.name).unlink, missing_ok=True)
    return files
