"""Jet files of every usual layout, read into `Jets`."""

import warnings
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from hepnets.core.files import Json, PathLike, Paths
from hepnets.core.files import real_name as real_name
from hepnets.core.patterns import expand as expand
from hepnets.data.blocks import check_held as check_held
from hepnets.data.cut_flow import row_counts
from hepnets.data.rows import Fault as Fault
from hepnets.data.sources import Screened, Source
from hepnets.data.sources import no_rows as no_rows
from hepnets.errors import InputError as InputError
from hepnets.jets.jets import Jets
from hepnets.jets.labels import NO_CLASS, class_places, merged_classes
from hepnets.jets.readers.cross_sections import normalised
from hepnets.jets.readers.extraction import HAS_CONSTITUENTS
from hepnets.jets.readers.extraction import classes_in as classes_in
from hepnets.jets.readers.extraction import extract as extract
from hepnets.jets.readers.files import JetFile, files_of
from hepnets.jets.readers.mapping import names_of as names_of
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
            yield block._replace(rows=jets if jets.labels is None else jets.with_classes(names))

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
        places = (class_places(file.class_names(only_present=True), names) for file in files)
        return {names[place] for own in places for place in own if place != NO_CLASS}

    names = _declared_classes(files)
    return _without_absent(names, present)


def _sources(paths: Paths, request: Request, in_memory: bool) -> list[Source[Jets]]:
    files = files_of(paths, request)
    request.refuse_unused_options([file.path for file in files])
    if request.labelled is not False and (typed := Selection.parse(request.select)).of_classes:
        typed.check_classes(tuple(request.classes or _declared_classes(files)))
    if request.cross_sections and request.labelled is not False:
        files = normalised(files, request.cross_sections)
    return [
        Source(file.path, partial(file.blocks, in_memory), request.bad_rows, events=file.events)
        for file in files
    ]


def _declared_classes(files: Sequence[JetFile]) -> tuple[str, ...]:
    return merged_classes([file.class_names(only_present=False) for file in files])


def _without_absent(names: tuple[str, ...], present: Callable[[], Container]) -> tuple[str, ...]:
    """Drop the classes without jets, if there are over two: each JetClass file declares all ten."""
    return names if len(names) <= 2 else tuple(filter(present().__contains__, names))
