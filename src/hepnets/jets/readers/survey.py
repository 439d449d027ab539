"""A file's per-jet columns: its classes, and the types of the columns that are kept."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from hepnets.data.rows import Columns
from hepnets.errors import InputError
from hepnets.jets.assembly import filled
from hepnets.jets.events import is_by_event, one_row_a_jet
from hepnets.jets.labels import ClassNames, distinct_labels, encode_labels, names_of_labels
from hepnets.jets.readers.jet_layout import JetLayout
from hepnets.jets.readers.stores import Chunk, as_numpy


class Survey(NamedTuple):
    """What all blocks of a file must agree on."""

    class_names: ClassNames
    kept_types: dict[str, np.dtype]


def classes_in(layout: JetLayout, only_present: bool) -> tuple[str, ...]:
    """The file's class names, or with `only_present` those that some jet has."""
    path, label = layout.store.path, layout.mapping.label
    chunks = layout.store.read([layout.mapping.first_momentum, *label])
    if not label or (first_chunk := next(chunks, None)) is None:
        return ()
    declared = survey_of(layout, (), first_chunk).class_names
    names, present = tuple(declared), set()
    for columns in _all_values(layout, label, first_chunk):
        codes, names = encode_labels(path, label_values(path, columns), declared)
        if not only_present:
            return names
        present.update(np.unique(codes).tolist())
    return tuple(name for code, name in enumerate(names) if code in present)


def survey_of(layout: JetLayout, keep: Sequence[str], first_chunk: Chunk) -> Survey:
    """Find the classes, and types that fit the kept columns, if need be in a pass over them."""
    path, mapping = layout.store.path, layout.mapping
    names = mapping.class_names or (mapping.label if len(mapping.label) > 1 else ())
    label = mapping.label[0] if mapping.label and not names else None
    labels = None
    types = _first_types(layout, keep, first_chunk) if keep else {}
    texts = [name for name in keep if types[name].kind not in "biuf"]  # whose widths vary
    for columns in _all_values(layout, [*texts, label] if label else texts, first_chunk):
        for name in texts:
            types[name] = np.result_type(types[name], columns[name].dtype)
        if label and columns[label].size == len(columns[label]):  # else it is one-hot
            labels = distinct_labels(path, filled(columns[label]), labels)
    if labels is not None:
        is_binary = layout.binary_names and np.isin(labels, (0, 1)).all()
        names = layout.binary_names if is_binary else names_of_labels(path, labels)
    return Survey(names, types)


def _first_types(layout: JetLayout, keep: Sequence[str], chunk: Chunk) -> dict[str, np.dtype]:
    path, momenta = layout.store.path, layout.mapping.first_momentum
    if is_by_event(chunk[momenta]):
        chunk = one_row_a_jet(path, {name: chunk[name] for name in (momenta, *keep)}, momenta)[0]
    return {name: one_value_a_jet(path, name, chunk[name]).dtype for name in keep}


def _all_values(layout: JetLayout, columns: Sequence[str], first_chunk: Chunk) -> Iterator[Columns]:
    if not columns:
        return
    path, momenta = layout.store.path, layout.mapping.first_momentum
    of_jets = []
    if is_by_event(first_chunk[momenta]):  # count the jets, to leave out events without any
        may_have_nulls = "option" in str(first_chunk[momenta].type)
        lists = [] if may_have_nulls else [name for name in columns if first_chunk[name].ndim > 1]
        of_jets = [*lists, momenta][:1]
    for chunk in layout.store.read([*columns, *of_jets]):
        jets = one_row_a_jet(path, chunk, *of_jets)[0] if of_jets else chunk
        if len(jets[columns[0]]):
            yield {name: one_value_a_jet(path, name, jets[name]) for name in columns}


def one_value_a_jet(path: str, name: str, array: Any) -> np.ndarray:
    with suppress(ValueError):
        values = as_numpy(array).copy()  # a view would hold on to the whole padded chunk
        if values.dtype != object or not any(
            isinstance(v, np.ndarray) for v in values[:1].tolist()
        ):
            return values
    raise InputError(f"{path}: {name} must have one value a jet, not a list")


def label_values(path: str, columns: Columns) -> np.ndarray | None:
    columns = {name: filled(values) for name, values in columns.items()}
    if len(columns) <= 1:
        return next(iter(columns.values()), None)
    if any(column.dtype.kind not in "biuf" for column in columns.values()):
        raise InputError(f"{path}: the one-hot labels {', '.join(columns)} must be numbers")
    return np.column_stack(list(columns.values()))
