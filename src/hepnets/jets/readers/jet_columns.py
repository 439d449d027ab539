"""Reading the columns with one value a jet: labels, targets, weights, features and kept ones."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from hepnets.core.errors import InputError
from hepnets.data.rows import Columns
from hepnets.jets.assembly import filled
from hepnets.jets.labels import ClassNames, distinct_labels, encode_labels, names_of_labels
from hepnets.jets.readers.columns import as_numpy, read_columns
from hepnets.jets.readers.layouts import JetLayout
from hepnets.jets.readers.stores import Chunk


@dataclass(frozen=True)
class JetColumns:
    """Gives every block of a file the same classes, and the same types of kept columns."""

    layout: JetLayout
    class_names: ClassNames
    kept_types: dict[str, np.dtype]

    @classmethod
    def surveyed(cls, layout: JetLayout, keep: Sequence[str], first_chunk: Chunk) -> Self:
        """Find the classes, and types that fit the kept columns, in a pass over those columns."""
        path, mapping = layout.store.path, layout.mapping
        names = mapping.class_names or (mapping.label if len(mapping.label) > 1 else ())
        label = mapping.label[0] if mapping.label and not names else None
        labels = None
        types: dict[str, np.dtype] = {}
        for columns in _all_values(layout, [*keep, label] if label else keep, first_chunk):
            for name in keep:
                dtype = columns[name].dtype
                types[name] = np.result_type(types.get(name, dtype), dtype)
            if label and columns[label].size == len(columns[label]):  # else it is one-hot
                labels = distinct_labels(path, filled(columns[label]), labels)
        if labels is not None:
            is_binary = layout.binary_names and np.isin(labels, (0, 1)).all()
            names = layout.binary_names if is_binary else names_of_labels(path, labels)
        return cls(layout, names, types)

    def of(self, chunk: Chunk) -> dict[str, Any]:
        """The per-jet arguments of `from_flat`."""
        path, mapping = self.layout.store.path, self.layout.mapping

        def values(column: str) -> np.ndarray:
            return _per_jet(path, column, chunk[column])

        return {
            "jet_features": {name: values(c) for name, c in mapping.jet_features.items()},
            "labels": _labels(path, {column: values(column) for column in mapping.label}),
            "class_names": self.class_names,
            "targets": {column: values(column) for column in mapping.target},
            "weights": values(mapping.weight) if mapping.weight else None,
            "groups": values(mapping.event) if mapping.event else None,
            "kept": {name: values(name).astype(kind) for name, kind in self.kept_types.items()},
        }


def classes_in(layout: JetLayout, only_present: bool) -> tuple[str, ...]:
    """The file's class names, or with `only_present` those that some jet has."""
    path, label = layout.store.path, layout.mapping.label
    chunks = read_columns(layout.store, [layout.mapping.first_momentum, *label])
    if not label or (first_chunk := next(chunks, None)) is None:
        return ()
    declared = JetColumns.surveyed(layout, (), first_chunk).class_names
    names, present = tuple(declared), set()
    for columns in _all_values(layout, label, first_chunk):
        codes, names = encode_labels(path, _labels(path, columns), declared)
        if not only_present:
            return names
        present.update(np.unique(codes).tolist())
    return tuple(name for code, name in enumerate(names) if code in present)


def is_by_event(momenta: Any) -> bool:
    """Whether each row is an event, with a list of jets that each have a list of particles."""
    return momenta.ndim == 3 and not isinstance(momenta, np.ndarray)


def one_row_a_jet(path: str, events: Chunk, of_jets: str) -> tuple[Chunk, np.ndarray]:
    """Turn rows of events into rows of jets. Also gives the event row that each jet came from."""
    import awkward as ak

    jets_in_event = ak.to_numpy(ak.fill_none(ak.num(events[of_jets]), 0))
    entries = np.repeat(np.arange(len(jets_in_event)), jets_in_event)
    jets = {}
    for name, array in events.items():
        if array.ndim > 1 and np.any(ak.to_numpy(ak.num(array)) != jets_in_event):
            raise InputError(f"{path}: {name} has neither one value an event nor one a jet")
        jets[name] = ak.flatten(array) if array.ndim > 1 else array[entries]
    if (is_padding := ak.to_numpy(ak.is_none(jets[of_jets]))).any():
        return {name: array[~is_padding] for name, array in jets.items()}, entries[~is_padding]
    return jets, entries


def _all_values(layout: JetLayout, columns: Sequence[str], first_chunk: Chunk) -> Iterator[Columns]:
    if not columns:
        return
    path, momenta = layout.store.path, layout.mapping.first_momentum
    of_jets = []
    if is_by_event(first_chunk[momenta]):  # count the jets, to leave out events without any
        may_have_nulls = "option" in str(first_chunk[momenta].type)
        lists = [] if may_have_nulls else [name for name in columns if first_chunk[name].ndim > 1]
        of_jets = [*lists, momenta][:1]
    for chunk in read_columns(layout.store, [*columns, *of_jets]):
        jets = one_row_a_jet(path, chunk, *of_jets)[0] if of_jets else chunk
        if len(jets[columns[0]]):
            yield {name: _per_jet(path, name, jets[name]) for name in columns}


def _per_jet(path: str, name: str, array: Any) -> np.ndarray:
    with suppress(ValueError):
        values = as_numpy(array).copy()  # a view would hold on to the whole padded chunk
        if values.dtype != object or not any(
            isinstance(v, np.ndarray) for v in values[:1].tolist()
        ):
            return values
    raise InputError(f"{path}: {name} must have one value a jet, not a list")


def _labels(path: str, columns: Columns) -> np.ndarray | None:
    columns = {name: filled(values) for name, values in columns.items()}
    if len(columns) <= 1:
        return next(iter(columns.values()), None)
    if any(column.dtype.kind not in "biuf" for column in columns.values()):
        raise InputError(f"{path}: the one-hot labels {', '.join(columns)} must be numbers")
    return np.column_stack(list(columns.values()))
