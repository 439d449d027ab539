"""Muon files read into validated `Tracks`: EMTF ntuples, raw `.npz` archives and tables."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import groupby

from hepnets.core.files import PathLike, Paths, open_binary, reading
from hepnets.core.patterns import expand
from hepnets.data.sources import Screened, Source
from hepnets.errors import InputError
from hepnets.muons.readers.rows import reader_of, screened_blocks
from hepnets.muons.tracks import Tracks, gather
from hepnets.training.streams import FileStream


def read(
    paths: Paths, *, labelled: bool = False, keep: Sequence[str] = (), bad_rows: str = "error"
) -> Tracks:
    """Read every track of one file or several, in order. Each format is known by its content.

    `labelled` demands a valid q/pT in every row. Of an ntuple it takes the tracks that are matched
    to a muon, and otherwise all that are in time. `keep` names columns to copy into `kept`.
    With `bad_rows="skip"`, tracks with a bad cell are left out, and named in a warning.
    """
    data = stream(paths, labelled=labelled, keep=keep, bad_rows=bad_rows)
    for path in (path for path in data.paths if not is_root(path)):
        with reader_of(path) as reader:
            reader.check_fits_memory(path)
    files = groupby(data, lambda block: block.origins.path())
    return Tracks.concatenate([gather(blocks, path) for path, blocks in files])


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
    return [
        Source(f, partial(_blocks, f, labelled, names, needs), bad_rows, events=partial(_events, f))
        for f in files
    ]


def is_root(path: PathLike) -> bool:
    with reading(path, "muon tracks"), open_binary(path) as file:
        return file.read(4) == b"root"


def _blocks(
    path: str, labelled: bool, keep: Sequence[str], needs: Collection[str] | None
) -> Iterator[Screened[Tracks]]:
    with reading(path, "muon tracks"):
        if is_root(path):
            from hepnets.muons.readers import ntuples  # uproot is slow to import

            yield from ntuples.screened(path, labelled, keep)
        else:
            yield from screened_blocks(path, labelled, keep, needs)


def _events(path: str) -> int | None:
    if not is_root(path):
        return None
    from hepnets.muons.readers import ntuples

    with reading(path, "muon tracks"):
        return ntuples.event_count(path)
