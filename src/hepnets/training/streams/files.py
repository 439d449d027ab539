"""A stream straight from data files."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from hepnets.core.files import Json, PathLike, require_file
from hepnets.core.threads import prefetched
from hepnets.data.rows import Data
from hepnets.data.sources import Screened, Source, no_rows
from hepnets.data.splits import DEFAULT_FRACTION, Shares, Split, fingerprint
from hepnets.errors import InputError
from hepnets.training import cluster
from hepnets.training.display import progress_bar
from hepnets.training.streams.pages import Scratch
from hepnets.training.streams.spool import Spool, spooled
from hepnets.training.streams.stream import Stored, Stream

_QUIET_BYTES = 200 << 20


class FileStream(Stream[Data]):
    """Reads the files anew at each iteration. For training it unpacks them once, into `scratch`."""

    def __init__(
        self, kind: type[Data], sources: Sequence[Source[Data]], scratch: PathLike | None = None
    ) -> None:
        self.paths = tuple(source.path for source in sources)
        self.scratch = scratch
        self._kind, self._sources = kind, sources
        self._show: Callable[[float, str], None] = lambda done, status: None
        self._counts = np.zeros((len(sources), 2), np.int64)  # each file's rows, and bad rows
        self._stored: Stored[Data] | None = None
        self.files = [source.path for source in sources if not source.fingerprint]
        for path in self.files:
            require_file(path)

    @contextmanager
    def watched(self, visible: bool = True) -> Iterator[None]:
        """Show how far the reading has come, unless the files are small."""
        is_large = sum(Path(path).stat().st_size for path in self.files) > _QUIET_BYTES
        with progress_bar("reading", visible and is_large) as self._show:
            yield

    def _in_order(self) -> Iterator[Data]:
        yield from filter(len, (block.good_rows for block in self.screened()))
        self._require_good_rows()

    def screened(self) -> Iterator[Screened[Data]]:
        """Every row in order, also those that are skipped."""
        first = None
        for index in range(len(self._sources)):
            for block in self._screened(index):
                first = block.rows[np.zeros(1, int)] if first is None else first
                self._kind.concatenate([first, block.rows[:1]])  # raises if the files do not match
                yield block
        if first is None:
            raise no_rows(self.paths, self._kind)

    def stored(self) -> Stored[Data]:
        if self._stored is None:
            (self._stored,) = self._spooled(lambda block, index: [block], 1)
        return self._stored

    def split(
        self, validation: float = DEFAULT_FRACTION, test: float = DEFAULT_FRACTION, seed: int = 0
    ) -> Split[Stored[Data]]:
        """The training, validation and test rows, divided as the `train` command divides them."""
        shares = Shares(validation, test, seed)
        fingerprints = self.fingerprints

        def divided(block: Data, index: int) -> list[Data]:
            return [block[rows] for rows in shares.rows(block, fingerprints[index])]

        split = Split[Stored[Data]](*self._spooled(divided, len(Split._fields)))
        for name, part in split._asdict().items():
            if part.count == 0 and (name != "test" or test > 0):
                raise InputError(
                    f"{sum(part.count for part in split)} rows are too few, or come from too few "
                    f"events: the {name} set is empty"
                )
        return split

    @property
    def rows_read(self) -> int:
        return int(self._counts[:, 0].sum())

    @property
    def bad_rows(self) -> int:
        return int(self._counts[:, 1].sum())

    @cached_property
    def fingerprints(self) -> list[str]:
        return cluster.shared_map(lambda s: s.fingerprint or fingerprint(s.path), self._sources)

    def has_rows(self, index: int) -> bool:
        return next(self._sources[index].read(), None) is not None

    def described(self) -> list[Json]:
        """The files, once they have been read. Their folders are left out: runs get shared."""
        files = zip(self.paths, self.fingerprints, self._counts.tolist(), strict=True)
        return [
            {"file": Path(path).name, "sha256": digest, "rows": rows}
            | ({"bad_rows": bad} if bad else {})
            for path, digest, (rows, bad) in files
        ]

    def _require_good_rows(self) -> None:
        if self.rows_read == self.bad_rows:
            raise no_rows(self.paths, self._kind, "good " if self.bad_rows else "")

    def _screened(self, index: int) -> Iterator[Screened[Data]]:
        rows = bad = 0
        for block in prefetched(self._sources[index].screened()):
            rows, bad = rows + len(block.rows), bad + int((~block.is_good).sum())
            self._show(index / len(self.paths), f"{Path(self.paths[index]).name}, row {rows:,}")
            yield block
        self._counts[index] = rows, bad
        self._show((index + 1) / len(self.paths), f"{self.rows_read:,} rows")

    def _spooled(self, divide: Callable[[Data, int], list[Data]], parts: int) -> list[Spool[Data]]:
        """Unpack the good rows. `divide` takes a block and its file's index to so many `parts`."""

        def blocks(index: int) -> Iterator[list[Data]]:
            for rows in filter(len, (block.good_rows for block in self._screened(index))):
                yield divide(rows, index)

        shared = cluster.size() > 1
        if shared and self.scratch is None:
            raise InputError("several processes need a `scratch` folder that all of them can reach")
        folder = Path(self.scratch).absolute() if self.scratch else None
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
        sources = [partial(blocks, index) for index in range(len(self._sources))]
        spools = spooled(Scratch(self._kind, self.paths, folder, shared), sources, parts)
        self._counts = np.max(cluster.exchange(self._counts.tolist()), axis=0)  # each read a share
        self._require_good_rows()
        # This raises if the files do not match.
        self._kind.concatenate([row for spool in spools for row in spool.first_rows()])
        return spools
