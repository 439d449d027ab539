"""From files of either format to validated `Tracks`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from types import ModuleType

from hepnets.errors import InputError
from hepnets.files import PathLike, Paths, expand, reading
from hepnets.muons import raw, table
from hepnets.muons.layout import HIT_NAMES, TRUTH_NAMES, check_size, faults, gather, hits_of
from hepnets.muons.tracks import Tracks
from hepnets.origins import Origins


def read(paths: Paths, *, labelled: bool = False, keep: Sequence[str] = ()) -> Tracks:
    """Read every track of one file or several, in order. Each format is known by its content.

    `labelled` demands a valid q/pT in every row. `keep` names columns to copy into `kept`.
    """
    files = expand(paths)
    if not files:
        raise InputError("no files to read")
    names = [keep] if isinstance(keep, str) else list(keep)
    return Tracks.concatenate([_read_file(path, labelled, names) for path in files])


def format_of(path: PathLike) -> ModuleType:
    """`raw` or `table`, which both have `NAME`, `recognises`, `blocks` and `kept`."""
    with Path(path).open("rb") as file:
        return raw if file.read(4) == b"PK\x03\x04" else table


def _read_file(path: PathLike, labelled: bool, keep: Sequence[str]) -> Tracks:
    with reading(path, "muon tracks"):
        kept = format_of(path).kept(path, keep) if keep else {}
        return replace(gather(_validated_parts(path, labelled), path), kept=kept)


def _validated_parts(path: PathLike, labelled: bool) -> Iterator[Tracks]:
    start = 0
    for block in format_of(path).blocks(path):
        if labelled and block.parameters is None:
            raise InputError(
                f"{path}: no true q/pT (a table's column {TRUTH_NAMES[0]!r}, or a raw file's "
                "array 'parameters'), which training and evaluation need"
            )
        if fault := min(faults(block, labelled), key=lambda fault: fault.rows[0], default=None):
            raise InputError(f"{path}, row {start + fault.rows[0]}: {fault.column} {fault.problem}")
        origins = Origins.of_file(path, len(block.variables))
        origins = replace(origins, row=origins.row + start)
        road = block.variables[:, len(HIT_NAMES) :]
        yield Tracks(hits_of(block.variables), road, block.parameters, origins)
        start += len(block.variables)
        check_size(path, start)
