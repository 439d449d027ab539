"""Parquet files as named columns."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import awkward as ak
import numpy as np
import pyarrow as pa

from hepnets.data import parquet
from hepnets.jets.readers.stores import Chunk, ColumnStore, Tables, numbered_families


@contextmanager
def open_tables(path: str) -> Iterator[Tables]:
    with parquet.opened(path) as file:
        empty = file.schema_arrow.empty_table()
        fields = {".".join(place): place for field in empty.schema for place in _leaves(field)}
        numbers = {field.name for field in empty.schema if _is_number(field.type)}
        # Arrow joins a wide table's columns far faster than a loop over them would.
        families = {f: m for f, m in numbered_families(fields).items() if numbers.issuperset(m)}

        def column(batch: pa.RecordBatch, name: str) -> Any:
            if name in fields:
                return _converted(batch[fields[name][0]], fields[name][1:])
            slots = batch.select(families[name])
            values = slots.to_tensor(null_to_nan=True, row_major=False).to_numpy()
            if not any(slot.null_count for slot in slots.columns):
                return values
            return np.ma.array(values, mask=np.transpose([s.is_null() for s in slots.columns]))

        def outermost(names: Sequence[str]) -> list[str]:
            members = (member for name in names for member in families.get(name, [name]))
            return list(dict.fromkeys(fields[member][0] for member in members))

        def chunks(names: Sequence[str]) -> Iterator[Chunk]:
            for batch in parquet.batches(path, file, outermost(names)):
                yield {name: column(batch, name) for name in names}

        store = ColumnStore(
            path,
            "Parquet",
            fields,
            preview=lambda name: column(empty, name),
            rows=lambda name: file.metadata.num_rows,
            unpacked_bytes=lambda names: parquet.unpacked_bytes(file, outermost(names)),
            chunks=chunks,
            joined=families,
        )
        yield {None: lambda: store}


def _is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or kind in (pa.float32(), pa.float64())


def _converted(values: Any, inner_fields: tuple[str, ...]) -> Any:
    if isinstance(values, pa.ChunkedArray):
        values = values.combine_chunks()
    if not pa.types.is_nested(getattr(values.type, "storage_type", values.type)):
        return parquet.plain_column(values)
    array = ak.from_arrow(values)
    return array[inner_fields] if inner_fields else array


def _leaves(field: Any) -> Iterator[tuple[str, ...]]:
    """The path to each field of nested records that holds values."""
    kind = getattr(field.type, "storage_type", field.type)
    while hasattr(kind, "value_type"):
        kind = getattr(kind.value_type, "storage_type", kind.value_type)
    if not pa.types.is_struct(kind):
        yield (field.name,)
        return
    for inner in kind:
        yield from ((field.name, *place) for place in _leaves(inner))
