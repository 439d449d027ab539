"""From files of either format to validated `Tracks`."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from types import ModuleType

from hepnets.errors import InputError
from hepnets.files import PathLike, Paths, expand, reading
from hepnets.muons import raw, table
from hepnets.muons.layout import TRUTH_NAMES, Block, faults, gather
from hepnets.muons.tracks import CSC_SLOTS, SLOTS, Tracks
from hepnets.origins import Origins
from hepnets.training.protocols import Source
from hepnets.utils.blocks import at_least_one
from hepnets.utils.threads import in_threads


def read(paths: Paths, *, labelled: bool = False, keep: Sequence[str] = ()) -> Tracks:
    """Read every track of one file or several, in order. Each format is known by its content.

    `labelled` demands a valid q/pT in every row. `keep` names columns to copy into `kept`.
    """
    files = sources(paths, labelled=labelled, keep=keep)
    for file in files:
        with reading(file.path, "muon tracks"):
            format_of(file.path).check_fits_memory(file.path)
    return Tracks.concatenate([gather(file.blocks(), file.path) for file in files])


def sources(
    paths: Paths, *, labelled: bool = False, keep: Sequence[str] = ()
) -> list[Source[Tracks]]:
    """The files of `read`, each to be read a block at a time.

    The blocks of one file agree in their slots, their truth and the types of their kept columns.
    """
    files = expand(paths)
    if not files:
        raise InputError("no files to read")
    names = [keep] if isinstance(keep, str) else list(keep)
    return [Source(path, partial(_blocks, path, labelled, names)) for path in files]


def format_of(path: PathLike) -> ModuleType:
    """`raw` or `table`, which have the same functions for reading."""
    with Path(path).open("rb") as file:
        return raw if file.read(4) == b"PK\x03\x04" else table


def _blocks(path: str, labelled: bool, keep: Sequence[str]) -> Iterator[Tracks]:
    def tracks(part: tuple[Block, int, int]) -> Tracks:
        block, start, slots = part
        _validate(path, block, start, labelled)
        truth = None if block.parameters is None else block.parameters.copy()
        origins = Origins.of_file(path, len(block), start)
        return Tracks(block.hits(slots), block.road.copy(), truth, origins, block.kept)

    def parts() -> Iterator[tuple[Block, int, int]]:
        start = slots = 0
        for block in format_of(path).blocks(path, keep):
            slots = slots or _slots(path, block)
            yield block, start, slots
            start += len(block)

    with reading(path, "muon tracks"):
        yield from at_least_one(in_threads(tracks, parts()), f"{path}: holds 0 tracks")


def _slots(path: str, first: Block) -> int:
    """All slots if any track has a hit beyond the CSCs. Mostly the first block tells."""
    form = format_of(path)
    has_all = first.has_hits_beyond_cscs or (
        form.may_have_all_slots(path) and any(b.has_hits_beyond_cscs for b in form.blocks(path))
    )
    return len(SLOTS if has_all else CSC_SLOTS)


def _validate(path: str, block: Block, start: int, labelled: bool) -> None:
    if labelled and block.parameters is None:
        raise InputError(
            f"{path}: no true q/pT (a table's column {TRUTH_NAMES[0]!r}, or a raw file's "
            "array 'parameters'), which training and evaluation need"
        )
    if fault := min(faults(block, labelled), key=lambda fault: fault.rows[0], default=None):
        raise InputError(f"{path}, row {start + fault.rows[0]}: {fault.column} {fault.problem}")
