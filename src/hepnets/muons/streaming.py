"""Muon files that need not fit in memory."""

from collections.abc import Sequence

from hepnets.core.files import PathLike, Paths
from hepnets.muons.readers import sources
from hepnets.muons.tracks import Tracks
from hepnets.training.streams import FileStream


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
    files = sources(paths, labelled=labelled, keep=keep, bad_rows=bad_rows)
    return FileStream(Tracks, files, scratch)
