"""Parquet files as named columns."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import awkward as ak
import pyarrow as pa

from hepnets.jets.readers.stores import Chunk, Store
from hepnets.utils import parquet


@contextmanager
def open_store(path: str, tree: str | None) -> Iterator[Store]:
    with parquet.opened(path) as file:
        empty = file.schema_arrow.empty_table()
        fields = {
            ".".join(place): place
            for name in empty.column_names
            for place in _leaves(empty.schema.field(name))
        }

        def column(batch: Any, name: str) -> Any:
            return _converted(batch[fields[name][0]], fields[name][1:])

        def outermost(names: Sequence[str]) -> list[str]:
            return list(dict.fromkeys(fields[name][0] for name in names))

        def preview(name: str) -> Any:
            return column(empty, name)

        def unpacked_bytes(names: Sequence[str]) -> int:
            return parquet.unpacked_bytes(file, outermost(names))

        def chunks(names: Sequence[str]) -> Iterator[Chunk]:
            for batch in parquet.batches(path, file, outermost(names)):
                yield {name: column(batch, name) for name in names}

        yield Store(path, "Parquet", fields, preview, unpacked_bytes, chunks)


def _converted(values: Any, inner_fields: tuple[str, ...]) -> Any:
    kind = values.type
    if pa.types.is_dictionary(kind):  # pandas's categorical columns, which awkward refuses
        values = values.cast(kind.value_type)
    if (pa.types.is_floating(kind) or pa.types.is_integer(kind)) and not values.null_count:
        return values.to_numpy()  # far quicker, for a table with hundreds of columns
    return ak.from_arrow(values)[inner_fields or ...]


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
