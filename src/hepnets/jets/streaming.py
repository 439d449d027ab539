"""Jet files that need not fit in memory."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from hepnets.core.files import PathLike, Paths
from hepnets.data.sources import Screened, Source
from hepnets.jets import readers
from hepnets.jets.jets import Jets
from hepnets.training.streams import FileStream


def stream(
    paths: Paths = (), *, scratch: PathLike | None = None, **options: Any
) -> FileStream[Jets]:
    """The jets that `read` would give under the same options, in blocks.

    To train on them, they are unpacked once into `scratch`, by default the temporary folder.
    """
    files = readers.sources(paths, **options)
    names = readers.class_names(paths, **options)

    def relabelled(source: Source[Jets]) -> Iterator[Screened[Jets]]:
        for jets, faults in source.read():
            yield Screened(jets if jets.labels is None else jets.with_classes(names), faults)

    return FileStream(Jets, [replace(f, read=partial(relabelled, f)) for f in files], scratch)
