"""Jet files that need not fit in memory."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from hepnets.files import PathLike, Paths
from hepnets.jets import readers
from hepnets.jets.jets import Jets
from hepnets.training.protocols import Source
from hepnets.training.streams import FileStream


def stream(
    paths: Paths = (), *, scratch: PathLike | None = None, **options: Any
) -> FileStream[Jets]:
    """The jets that `read` would give under the same options, in blocks.

    To train on them, they are unpacked once into `scratch`, by default the temporary folder.
    """
    names = readers.class_names(paths, **options)

    def blocks(source: Source[Jets]) -> Iterator[Jets]:
        for jets in source.blocks():
            yield jets if jets.labels is None else jets.with_classes(names)

    files = readers.sources(paths, **options)
    return FileStream(Jets, [Source(file.path, partial(blocks, file)) for file in files], scratch)
