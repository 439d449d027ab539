"""Muon files, raw `.npz` archives or CSV and Parquet tables, read into validated `Tracks`."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import ModuleType

import numpy as np

from hepnets.core.files import PathLike, Paths, reading
from hepnets.core.patterns import expand
from hepnets.core.threads import in_threads
from hepnets.data.rows import Origins
from hepnets.data.sources import Screened, Source, no_rows
from hepnets.errors import InputError
from hepnets.muons.readers import npz, table
from hepnets.muons.readers.faults import bad_cells
from hepnets.muons.readers.variables import TRUTH_NAMES, WORDS_NAME, UncheckedTracks
from hepnets.muons.tracks import CSC_SLOTS, SLOTS, Tracks, gather
from hepnets.training.streams import FileStream


def read(
    paths: Paths, *, labelled: bool = False, keep: Sequence[str] = (), bad_rows: str = "error"
) -> Tracks:
    """Read every track of one file or several, in order. Each format is known by its content.

    `labelled` demands a valid q/pT in every row. `keep` names columns to copy into `kept`.
    With `bad_rows="skip"`, tracks with a bad cell are left out, and named in a warning.
    """
    files = sources(paths, labelled=labelled, keep=keep, bad_rows=bad_rows)
    for file in files:
        with reader_of(file.path) as reader:
            reader.check_fits_memory(file.path)
    if not (parts := list(filter(len, (gather(file.blocks(), file.path) for file in files)))):
        raise no_rows([file.path for file in files], Tracks, "good " * (bad_rows == "skip"))
    return Tracks.concatenate(parts)


def stream(
    paths: Paths,
    *,
    labelled: bool = False,
    keep: Sequence[str] = (),
    bad_rows: str = "error",
    scratch: PathLike | None = None,
) -> FileStream[Tracks]:
    """The tracks that `read` would give, in blocks.

    To train on them, they are unpacked once into `scratch`, by default the temporary folder.
    """
    return FileStream(Tracks, sources_for(None, paths, labelled, keep, bad_rows), scratch)


def sources(
    paths: Paths, *, labelled: bool = False, keep: Sequence[str] = (), bad_rows: str = "error"
) -> list[Source[Tracks]]:
    """The files of `read`, each to be read a block at a time.

    The blocks of one file agree in their slots, their truth and the types of their kept columns.
    """
    return sources_for(None, paths, labelled, keep, bad_rows)


def sources_for(
    needs: Collection[str] | None, paths: Paths, labelled: bool, keep: Sequence[str], bad_rows: str
) -> list[Source[Tracks]]:
    """Like `sources`, but checks only the cells that a model with these `needs` takes."""
    if not (files := expand(paths)):
        raise InputError("no files to read")
    names = [keep] if isinstance(keep, str) else list(keep)
    return [Source(f, partial(_blocks, f, labelled, names, needs), bad_rows) for f in files]


@contextmanager
def reader_of(path: PathLike) -> Iterator[ModuleType]:
    """The module that reads this file, `npz` or `table`. Errors inside the `with` name the file."""
    with reading(path, "muon tracks"), Path(path).open("rb") as file:
        yield npz if file.read(4) == b"PK\x03\x04" else table


def unchecked_blocks(path: PathLike, keep: Sequence[str] = ()) -> Iterator[UncheckedTracks]:
    """All rows of a file of either format, a block at a time."""
    with reader_of(path) as reader:
        kinds: set[int] = set()
        for block in filter(len, reader.blocks(path, keep)):
            kinds.update(np.intersect1d(block.extras.get(WORDS_NAME, ()), (0, 1)))
            if len(kinds) > 1:
                raise InputError(f"{path}: {WORDS_NAME} is 0 in some rows and 1 in others")
            yield block


def _blocks(
    path: str, labelled: bool, keep: Sequence[str], needs: Collection[str] | None
) -> Iterator[Screened[Tracks]]:
    def screened(part: tuple[UncheckedTracks, int, int]) -> Screened[Tracks]:
        block, start, slots = part
        if labelled and block.parameters is None:
            raise InputError(
                f"{path}: no true q/pT (a table's column {TRUTH_NAMES[0]!r}, or a raw file's "
                "array 'parameters'), which training and evaluation need"
            )
        truth = None if block.parameters is None else block.parameters.copy()
        origins = Origins.of_file(path, len(block), start)
        hits, road = block.hits(slots), block.road.copy()
        tracks = Tracks(hits, road, truth, origins, block.kept, block.words, **block.optional())
        return Screened(tracks, [cells.fault() for cells in bad_cells(block, labelled, needs)])

    def parts() -> Iterator[tuple[UncheckedTracks, int, int]]:
        start = slots = 0
        for block in unchecked_blocks(path, keep):
            slots = slots or _slot_count(path, block)
            yield block, start, slots
            start += len(block)

    with reading(path, "muon tracks"):
        yield from in_threads(screened, parts())


def _slot_count(path: str, first: UncheckedTracks) -> int:
    """5 for the study's words with no hit beyond the CSCs, else 12. One block usually tells."""
    is_settled = first.words == "trigger" or first.has_hits_beyond_cscs
    if is_settled or first.fields.shape[2] == len(CSC_SLOTS):
        return first.fields.shape[2]
    return len(SLOTS if any(b.has_hits_beyond_cscs for b in unchecked_blocks(path)) else CSC_SLOTS)
