"""From files of either format to validated `Tracks`."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from types import ModuleType

from hepnets.core.errors import InputError
from hepnets.core.files import PathLike, Paths, reading
from hepnets.core.patterns import expand
from hepnets.core.threads import in_threads
from hepnets.data.origins import Origins
from hepnets.data.sources import Screened, Source, no_rows
from hepnets.muons import raw, table
from hepnets.muons.layout import TRUTH_NAMES, Block, bad_cells, gather
from hepnets.muons.tracks import CSC_SLOTS, SLOTS, Tracks


def read(
    paths: Paths, *, labelled: bool = False, keep: Sequence[str] = (), bad_rows: str = "error"
) -> Tracks:
    """Read every track of one file or several, in order. Each format is known by its content.

    `labelled` demands a valid q/pT in every row. `keep` names columns to copy into `kept`.
    With `bad_rows="skip"`, tracks with a bad cell are left out, and named in a warning.
    """
    files = sources(paths, labelled=labelled, keep=keep, bad_rows=bad_rows)
    for file in files:
        with reading(file.path, "muon tracks"):
            format_of(file.path).check_fits_memory(file.path)
    parts = []
    for file in files:
        if first := next(blocks := file.blocks(), None):
            parts.append(gather(chain([first], blocks), file.path))
    if not parts:
        raise no_rows([file.path for file in files], Tracks, "good " * (bad_rows == "skip"))
    return Tracks.concatenate(parts)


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
    """`sources`, in which only the cells that a model with these `needs` takes must be good."""
    files = expand(paths)
    if not files:
        raise InputError("no files to read")
    names = [keep] if isinstance(keep, str) else list(keep)
    return [Source(f, partial(_blocks, f, labelled, names, needs), bad_rows) for f in files]


def format_of(path: PathLike) -> ModuleType:
    """`raw` or `table`, which have the same functions for reading."""
    with Path(path).open("rb") as file:
        return raw if file.read(4) == b"PK\x03\x04" else table


def _blocks(
    path: str, labelled: bool, keep: Sequence[str], needs: Collection[str] | None
) -> Iterator[Screened[Tracks]]:
    def screened(part: tuple[Block, int, int]) -> Screened[Tracks]:
        block, start, slots = part
        if labelled and block.parameters is None:
            raise InputError(
                f"{path}: no true q/pT (a table's column {TRUTH_NAMES[0]!r}, or a raw file's "
                "array 'parameters'), which training and evaluation need"
            )
        truth = None if block.parameters is None else block.parameters.copy()
        origins = Origins.of_file(path, len(block), start)
        tracks = Tracks(block.hits(slots), block.road.copy(), truth, origins, block.kept)
        return Screened(tracks, [cells.fault() for cells in bad_cells(block, labelled, needs)])

    def parts() -> Iterator[tuple[Block, int, int]]:
        start = slots = 0
        for block in filter(len, format_of(path).blocks(path, keep)):
            slots = slots or _slots(path, block)
            yield block, start, slots
            start += len(block)

    with reading(path, "muon tracks"):
        yield from in_threads(screened, parts())


def _slots(path: str, first: Block) -> int:
    """All slots if any track has a hit beyond the CSCs. Mostly the first block tells."""
    form = format_of(path)
    has_all = first.has_hits_beyond_cscs or (
        form.may_have_all_slots(path) and any(b.has_hits_beyond_cscs for b in form.blocks(path))
    )
    return len(SLOTS if has_all else CSC_SLOTS)
