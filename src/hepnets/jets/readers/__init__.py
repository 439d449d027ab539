"""Jet files of every usual layout, read into `Jets`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from hepnets.errors import InputError
from hepnets.files import Json, PathLike, Paths, expand
from hepnets.jets.faults import validated
from hepnets.jets.jets import Jets
from hepnets.jets.readers.extraction import extract, numbered_as_events
from hepnets.jets.readers.mapping import names_of
from hepnets.jets.readers.request import Request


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
    if classes and (label or target):
        raise InputError("with one class a file, no label or target column is read")
    class_of = _class_of_each_file(classes or {})
    files = expand(paths) or [
        file for patterns in (classes or {}).values() for file in expand(patterns)
    ]
    if not files:
        raise InputError("no jet files were given")
    request = Request(labelled, mapping, label, target, weight, split_by, features, collection)
    parts = []
    for file in files:
        with request.open(file) as layout:
            if classes:
                layout = replace(layout, mapping=replace(layout.mapping, label=(), target=()))
            jets = validated(extract(layout, names_of("keep", keep)))
        if len(jets) == 0:
            raise InputError(f"{file}: holds no jets")
        if classes and labelled is not False:
            jets = _all_of_class(jets, tuple(classes), class_of.get(Path(file).resolve()))
        if labelled and jets.labels is None and not jets.targets:
            raise InputError(
                f"{file}: has no labels; name a label column, or give one class a file"
            )
        if features is not None and "pdg_id" not in features:
            jets = replace(jets, pdg_id=None)
        parts.append(jets if max_particles is None else jets.hardest(max_particles))
    if any(part.groups is not None for part in parts):
        parts = [numbered_as_events(p, p.origins.row) if p.groups is None else p for p in parts]
    return _without_absent_classes(Jets.concatenate(parts))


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
