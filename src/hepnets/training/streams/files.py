"""A stream straight from data files."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from hepnets.core.files import Json, PathLike, file_size, require_file
from hepnets.core.threads import prefetched
from hepnets.data.cut_flow import READ, CutFlow, cut_flow, row_counts, summed
from hepnets.data.rows import Data
from hepnets.data.sources import Screened, Source, is_in_any, no_rows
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
        self._kind, self.sources = kind, sources
        self._show: Callable[[float, str], None] = lambda done, status: None
        self._counted: list[Json] = [{}] * len(sources)  # of each file that has been read
        self._stored: Stored[Data] | None = None
        self.files = [source.path for source in sources if not source.fingerprint]
        for path in self.files:
            require_file(path)

    @contextmanager
    def watched(self, visible: bool = True) -> Iterator[None]:
        """Show how far the reading has come, unless the files are small."""
        is_large = sum(map(file_size, self.files)) > _QUIET_BYTES
        with progress_bar("reading", visible and is_large) as self._show:
            yield

    def _in_order(self) -> Iterator[Data]:
        yield from filter(len, (block.good_rows for block in self.screened()))
        self._require_good_rows()

    def screened(self) -> Iterator[Screened[Data]]:
        """Every row in order, also those that are skipped."""
        first = None
        for index in range(len(self.sources)):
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
        return sum(counted.get("rows", 0) for counted in self._counted)

    @property
    def bad_rows(self) -> int:
        return sum(counted.get("bad_rows", 0) for counted in self._counted)

    @property
    def cut_flow(self) -> CutFlow:
        """Empty if no file has cuts."""
        flow = summed(counted.get("cut_flow", {}) for counted in self._counted)
        return flow if len(flow) > 1 else {}

    @cached_property
    def fingerprints(self) -> list[str]:
        return cluster.shared_map(lambda s: s.fingerprint or fingerprint(s.path), self.sources)

    def has_rows(self, index: int) -> bool:
        return next(self.sources[index].read(), None) is not None

    def described(self) -> list[Json]:
        """The files, once they have been read. Their folders are left out: runs get shared."""
        files = zip(self.paths, self.fingerprints, self._counted, strict=True)
        needless = () if self.cut_flow else ("cut_flow",)
        return [
            {"file": Path(path).name, "sha256": sha256}
            | {name: value for name, value in counted.items() if name not in needless}
            for path, sha256, counted in files
        ]

    def _require_good_rows(self) -> None:
        removed = {cut: n for cut, n in row_counts(self.cut_flow).items() if n and cut != READ}
        if self.rows_read == self.bad_rows + sum(removed.values()):
            raise no_rows(self.paths, self._kind, "good " if self.bad_rows else "", removed)

    def _screened(self, index: int) -> Iterator[Screened[Data]]:
        rows, bad, flow = 0, 0, CutFlow()
        for block in prefetched(self.sources[index].screened()):
            rows += len(block.rows)
            bad += int(is_in_any(block.faults, len(block.rows)).sum())
            flow = summed([flow, cut_flow(block.rows, block.left_out)])
            self._show(index / len(self.paths), f"{Path(self.paths[index]).name}, row {rows:,}")
            yield block
        optional = {"bad_rows": bad, "cut_flow": flow}
        self._counted[index] = {"rows": rows} | {name: n for name, n in optional.items() if n}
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
        sources = [partial(blocks, index) for index in range(len(self.sources))]
        spools = spooled(Scratch(self._kind, self.paths, folder, shared), sources, parts)
        of_each_file = zip(*cluster.exchange(self._counted), strict=True)
        self._counted = [max(counted, key=len) for counted in of_each_file]  # one process read it
        self._require_good_rows()
        # This raises if the files do not match.
        self._kind.concatenate([row for spool in spools for row in spool.first_rows()])
        return spools
