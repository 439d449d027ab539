"""Jet files of every usual layout, read into `Jets`."""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from hepnets.core.files import Json, PathLike, Paths, real_name
from hepnets.core.patterns import expand
from hepnets.data.blocks import check_held
from hepnets.data.rows import Fault
from hepnets.data.sources import Screened, Source, no_rows
from hepnets.errors import InputError
from hepnets.jets.jets import Jets
from hepnets.jets.labels import NO_CLASS, class_places, merged_classes
from hepnets.jets.readers.extraction import classes_in, extract
from hepnets.jets.readers.mapping import names_of
from hepnets.jets.readers.request import Request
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
    keep: str | Sequence[str] = (),
    features: Sequence[str] | None = None,
    collection: str | None = None,
    max_particles: int | None = None,
    bad_rows: str = "error",
) -> Jets:
    """Read every jet of the files, in order. Each file's layout is recognised by its content.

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
        keep: Columns to carry along unchanged in `Jets.kept`.
        features: The features to read besides the momenta, if not all.
        collection: PFNano's "FatJet" (the default) or "Jet".
        max_particles: Keep only this many of each jet's hardest particles.
        bad_rows: "skip" leaves out the jets with a bad value, and names them in a warning.
    """
    options = dict(locals())  # the arguments: all but `paths` are fields of `Request`
    files = _sources(options.pop("paths"), Request(**options), in_memory=True)
    if not (blocks := [block for file in files for block in file.blocks()]):
        raise no_rows([file.path for file in files], Jets, "good " * (bad_rows == "skip"))
    jets = Jets.concatenate(blocks)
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
    files = _files(paths, request)
    if request.labelled is False:
        return ()
    if request.classes:
        given = {own_class for _, own_class in files}
        return _without_absent(tuple(request.classes), lambda: given)

    def of_each_file(only_present: bool) -> Iterator[tuple[str, ...]]:
        for file, _ in files:
            with request.open(file) as layout:
                yield classes_in(layout, only_present) if layout else ()

    def present() -> set[str]:
        places = {p for own in of_each_file(True) for p in class_places(own, names).tolist()}
        return {names[place] for place in places - {NO_CLASS}}

    names = merged_classes(list(of_each_file(False)))
    return _without_absent(names, present)


def _sources(paths: Paths, request: Request, in_memory: bool) -> list[Source[Jets]]:
    files = _files(paths, request)
    request.refuse_unused_options([file for file, _ in files])
    return [
        Source(file, partial(_blocks, file, request, own_class, in_memory), request.bad_rows)
        for file, own_class in files
    ]


def _files(paths: Paths, request: Request) -> Sequence[tuple[str, str | None]]:
    """Each file, with its class if there is one class a file."""
    named = [(f, name) for name, given in (request.classes or {}).items() for f in expand(given)]
    class_of: dict[str, str] = {}
    for file, name in named:
        if (other := class_of.setdefault(real_name(file), name)) != name:
            raise InputError(f"{file}: is given both as {other} and as {name}")
    if files := [(file, class_of.get(real_name(file))) for file in expand(paths)] or named:
        return files
    raise InputError("no jet files were given")


def _blocks(
    file: str, request: Request, own_class: str | None, in_memory: bool
) -> Iterator[Screened[Jets]]:
    def as_requested(jets: Jets, found: list[Fault]) -> Screened[Jets]:
        if request.classes and request.labelled is not False:
            names = tuple(request.classes)
            if own_class is None:
                raise InputError(f"{file}: is in none of the classes {', '.join(names)}")
            labels = np.full(len(jets), names.index(own_class), np.int32)
            jets = replace(jets, labels=labels, class_names=names)
        if request.labelled and jets.labels is None and not jets.targets:
            raise InputError(
                f"{file}: has no labels; name a label column, or give one class a file"
            )
        jets = request.with_wanted_identity(jets)
        if request.max_particles is not None:
            jets = jets.hardest(request.max_particles)
        return Screened(jets, found)

    keep = names_of("keep", request.keep)
    with request.open(file) as layout:
        if layout is None:
            return
        if in_memory:
            names = layout.store.stored_names(*layout.mapping.columns, *keep)
            check_held(file, layout.store.unpacked_bytes(names), "for a file that is read whole")
        yield from extract(layout, keep, request.needs, as_requested)


def _without_absent(names: tuple[str, ...], present: Callable[[], Container]) -> tuple[str, ...]:
    """Drop the classes without jets, if there are over two: each JetClass file declares all ten."""
    return names if len(names) <= 2 else tuple(filter(present().__contains__, names))
