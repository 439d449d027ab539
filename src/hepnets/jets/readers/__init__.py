"""Jet files of every usual layout, read into `Jets`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hepnets.errors import InputError
from hepnets.files import Json, PathLike, Paths, expand
from hepnets.jets.faults import validated
from hepnets.jets.jets import Jets
from hepnets.jets.readers.columns import unpacked_bytes
from hepnets.jets.readers.extraction import extract
from hepnets.jets.readers.mapping import names_of
from hepnets.jets.readers.request import Request
from hepnets.training.protocols import Source
from hepnets.utils.blocks import check_held


def read(
    paths: Paths = (),
    *,
    labelled: bool | None = None,
    classes: Mapping[str, Paths] | None = None,
    mapping: PathLike | Json | None = None,
    label: str | Sequence[str] | None = None,
    target: str | Sequence[str] | None = None,
    weight: str | None = None,
    split_by: str | None = None,
    keep: str | Sequence[str] = (),
    features: Sequence[str] | None = None,
    collection: str | None = None,
    max_particles: int | None = None,
) -> Jets:
    """Read every jet of the files, in order. Each file's layout is recognised by its content.

    Args:
        paths: Files, or patterns such as "top_*.root".
        labelled: True demands labels or targets, False reads no truth or weights, and None
            takes what the files have.
        classes: One class a file, as `{"qcd": paths, "top": paths}`, in place of any labels.
        mapping: A TOML file, or its content, that names the columns of an unknown layout.
        label: The column with the class, or one one-hot column for each class.
        target: The columns to regress.
        weight: The column with each jet's weight.
        split_by: The column whose equal values stay in one split, if not the event number.
        keep: Columns to carry along unchanged in `Jets.kept`.
        features: The features to read besides the momenta, if not all.
        collection: PFNano's "FatJet" (the default) or "Jet".
        max_particles: Keep only this many of each jet's hardest particles.
    """
    request = Request(
        labelled=labelled,
        classes=classes,
        mapping=mapping,
        label=label,
        target=target,
        weight=weight,
        split_by=split_by,
        keep=keep,
        features=features,
        collection=collection,
        max_particles=max_particles,
    )
    files = _sources(paths, request, held=True)
    return _without_absent_classes(Jets.concatenate([j for file in files for j in file.blocks()]))


def sources(paths: Paths = (), **options: Any) -> list[Source[Jets]]:
    """The files of `read`, under its options, each to be read a block at a time.

    The blocks of one file agree in their fields, types and `class_names`, which may name classes
    that have no jet. Files can differ: see `check_same_content` and `merged_classes`.
    """
    return _sources(paths, Request(**options), held=False)


def _sources(paths: Paths, request: Request, held: bool) -> list[Source[Jets]]:
    classes = request.classes or {}
    class_of = _class_of_each_file(classes)
    files = expand(paths) or [file for patterns in classes.values() for file in expand(patterns)]
    if not files:
        raise InputError("no jet files were given")
    return [
        Source(file, partial(_blocks, file, request, class_of.get(Path(file).resolve()), held))
        for file in files
    ]


def _blocks(file: str, request: Request, own_class: str | None, held: bool) -> Iterator[Jets]:
    keep = names_of("keep", request.keep)
    jets = None
    with request.open(file) as layout:
        if held:
            size = unpacked_bytes(layout.store, [*layout.mapping.columns, *keep])
            check_held(file, size, "for a file that is read whole")
        for jets in extract(layout, keep):
            yield _as_requested(validated(jets), request, own_class)
    if jets is None:
        raise InputError(f"{file}: holds no jets")


def _as_requested(jets: Jets, request: Request, own_class: str | None) -> Jets:
    if request.classes and request.labelled is not False:
        jets = _all_of_class(jets, tuple(request.classes), own_class)
    if request.labelled and jets.labels is None and not jets.targets:
        raise InputError(
            f"{jets.origins.paths[0]}: has no labels; name a label column, or give one class a file"
        )
    if request.features is not None and "pdg_id" not in request.features:
        jets = replace(jets, pdg_id=None)
    return jets if request.max_particles is None else jets.hardest(request.max_particles)


def _class_of_each_file(classes: Mapping[str, Paths]) -> dict[Path, str]:
    class_of: dict[Path, str] = {}
    for name, patterns in classes.items():
        for file in expand(patterns):
            if (other := class_of.setdefault(Path(file).resolve(), name)) != name:
                raise InputError(f"{file}: is given both as {other} and as {name}")
    return class_of


def _all_of_class(jets: Jets, names: tuple[str, ...], name: str | None) -> Jets:
    if name is None:
        raise InputError(f"{jets.origins.paths[0]}: is in none of the classes {', '.join(names)}")
    return replace(jets, labels=np.full(len(jets), names.index(name), np.int32), class_names=names)


def _without_absent_classes(jets: Jets) -> Jets:
    """JetClass declares ten classes in every file, but a model should learn those it is given."""
    if jets.labels is None or len(jets.class_names) <= 2:
        return jets
    return jets.with_classes([jets.class_names[label] for label in np.unique(jets.labels)])
