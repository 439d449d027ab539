"""Jet files of every usual layout, read into `Jets`."""

import warnings
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from hepnets.core.files import Json, PathLike, Paths
from hepnets.data.cut_flow import row_counts
from hepnets.data.sources import Screened, Source
from hepnets.jets.jets import Jets
from hepnets.jets.labels import NO_CLASS, class_places, merged_classes
from hepnets.jets.readers.cross_sections import normalised
from hepnets.jets.readers.extraction import HAS_CONSTITUENTS
from hepnets.jets.readers.files import JetFile, files_of
from hepnets.jets.readers.request import Request
from hepnets.jets.readers.selection import Select, Selection
from hepnets.training.streams import FileStream


def read(
    paths: Paths = (),
    *,
    labelled: bool | None = None,
    classes: Mapping[str, Paths] | None = None,
    mapping: PathLike | Json | None = None,
    tree: str | None = None,
    label: str | Sequence[str] | None = None,
    target: str | Sequence[str] | None = None,
    weight: str | None = None,
    split_by: str | None = None,
    select: Select | None = None,
    cross_sections: Mapping[str, float] | None = None,
    spectators: str | Sequence[str] = (),
    keep: str | Sequence[str] = (),
    features: Sequence[str] | None = None,
    collection: str | None = None,
    max_particles: int | None = None,
    bad_rows: str = "error",
) -> Jets:
    """Read the jets of the files, in order. Each file's layout is recognised by its content.

    Args:
        paths: Files, Parquet folders, or patterns such as "top_*.root".
        labelled: True demands labels or targets, False reads no truth or weights, and None
            takes what the files have.
        classes: One class a file, as `{"qcd": paths, "top": paths}`, in place of any labels.
        mapping: A TOML file, or its content, that names the columns of an unknown layout.
        tree: The ROOT tree or HDF5 group, if several hold jets.
        label: The column with the class, or one one-hot column for each class.
        target: The columns to regress.
        weight: The column with each jet's weight, or "none".
        split_by: The column whose equal values stay in one split, if not the event number;
            or "none".
        select: Cuts on per-jet columns and observables, such as "pt > 300 and abs(eta) < 2.4".
            A list may also hold those of one class, as "top: flavour == 6".
        cross_sections: In pb, by file pattern. Each sample's weights are scaled to sum to its own.
        spectators: Columns or observables in which a report shows how a cut sculpts the background.
        keep: Columns to carry along unchanged in `Jets.kept`.
        features: The features to read besides the momenta, if not all.
        collection: The jets to read from NanoAOD, PFNano or Delphes, such as "FatJet".
        max_particles: Keep only this many of each jet's hardest particles.
        bad_rows: "skip" leaves out the jets with a bad value, and names them in a warning.
    """
    options = dict(locals())  # the arguments: all but `paths` are fields of `Request`
    files = _sources(options.pop("paths"), Request(**options), in_memory=True)
    jets = (data := FileStream(Jets, files)).load()
    if unstored := row_counts(data.cut_flow).get(HAS_CONSTITUENTS):
        warnings.warn(
            f"left out {unstored:,} labelled jets whose constituents are not stored", stacklevel=2
        )
    if (labels := jets.labels) is None:
        return jets
    names = jets.class_names
    return jets.with_classes(_without_absent(names, lambda: {names[i] for i in np.unique(labels)}))


def stream(
    paths: Paths = (), *, scratch: PathLike | None = None, **options: Any
) -> FileStream[Jets]:
    """The jets that `read` would give under the same options, in blocks.

    To train on them, they are unpacked once into `scratch`, by default the temporary folder.
    """
    files = sources(paths, **options)
    names = class_names(paths, **options)

    def relabelled(source: Source[Jets]) -> Iterator[Screened[Jets]]:
        for block in source.read():
            jets = block.rows
            if jets.labels is not None:  # cuts may have emptied some of the file's classes
                is_gone = np.append(class_places(jets.class_names, names) == NO_CLASS, False)
                is_lost = is_gone[jets.labels] & ~block.is_good
                jets = replace(jets, labels=np.where(is_lost, np.int32(NO_CLASS), jets.labels))
                jets = jets.with_classes(names)
            yield block._replace(rows=jets)

    return FileStream(Jets, [replace(f, read=partial(relabelled, f)) for f in files], scratch)


def sources(paths: Paths = (), **options: Any) -> list[Source[Jets]]:
    """The files of `read`, under its options, each to be read a block at a time.

    The blocks of one file agree in their fields, types and `class_names`, which may name classes
    that have no jet. Files can differ: see `check_same_content` and `class_names`.
    """
    return _sources(paths, Request(**options), in_memory=False)


def class_names(paths: Paths = (), **options: Any) -> tuple[str, ...]:
    """The `class_names` that `read` would give, found without reading all the particles."""
    request = Request(**options)
    files = files_of(paths, request)
    if request.labelled is False:
        return ()
    if request.classes:
        given = {name for file in files for name in file.classes}
        return _without_absent(tuple(request.classes), lambda: given)

    def present() -> set[str]:
        def named(own: Iterable[str]) -> set[str]:
            return {names[place] for place in class_places([*own], names) if place != NO_CLASS}

        found: set[str] = set()
        for file in files:
            there = named(file.class_names(only_present=True))
            if not request.selection.columns:
                found |= there
            # Only a class that the cuts leave no jet of makes this read a whole file.
            selected = file.selected_classes()
            while there - found and (more := next(selected, None)) is not None:
                found |= named(more)
        return found

    names = _declared_classes(files)
    return _without_absent(names, present)


def _sources(paths: Paths, request: Request, in_memory: bool) -> list[Source[Jets]]:
    files = files_of(paths, request)
    request.refuse_unused_options([file.path for file in files])
    if request.labelled is not False and (typed := Selection.parse(request.select)).of_classes:
        typed.check_classes(tuple(request.classes or _declared_classes(files)))
    if request.cross_sections and request.labelled is not False:
        files = normalised(files, request.cross_sections)
    if request.needs is None or request.whole:  # `predict` itself gives NaN for what is left out
        files = [replace(file, keeps_unstored=True) for file in files]
    return [
        Source(file.path, partial(file.blocks, in_memory), request.bad_rows, events=file.events)
        for file in files
    ]


def _declared_classes(files: Sequence[JetFile]) -> tuple[str, ...]:
    return merged_classes([file.class_names(only_present=False) for file in files])


def _without_absent(names: tuple[str, ...], present: Callable[[], Container]) -> tuple[str, ...]:
    """Drop the classes without jets, if there are over two: each JetClass file declares all ten."""
    return names if len(names) <= 2 else tuple(filter(present().__contains__, names))
