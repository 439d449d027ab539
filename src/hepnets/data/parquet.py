"""Parquet files a batch of rows at a time, however large their row groups."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow.parquet import FileMetaData, ParquetFile

from hepnets.core.files import PathLike, open_binary
from hepnets.core.urls import is_url
from hepnets.data.blocks import rows_in_a_block

_BUFFER_BYTES = 1 << 16  # for each column; without one, Arrow loads a whole row group


@contextmanager
def opened(path: PathLike, metadata: FileMetaData | None = None) -> Iterator[ParquetFile]:
    with (
        # Arrow reads a file of its own without holding the GIL.
        open_binary(path) if is_url(path) else pa.OSFile(str(Path(path).resolve())) as raw,
        ParquetFile(raw, metadata=metadata, buffer_size=_BUFFER_BYTES, pre_buffer=False) as file,
    ):
        yield file


def unpacked_bytes(file: ParquetFile, columns: Sequence[str]) -> int:
    wanted, size = set(columns), 0
    groups = [file.metadata.row_group(group) for group in range(file.num_row_groups)]
    for index in range(file.metadata.num_columns):
        leaf = file.schema.column(index)
        # A column's own name may have dots, like the path to a field inside it.
        if not wanted.isdisjoint(accumulate(leaf.path.split("."), "{}.{}".format)):
            width = 8 if leaf.physical_type in ("DOUBLE", "INT64") else 4
            size += width * sum(group.column(index).num_values for group in groups)
    return size


def batches(
    path: PathLike, file: ParquetFile, columns: Sequence[str] | None = None
) -> Iterator[pa.RecordBatch]:
    size = unpacked_bytes(file, columns or file.schema_arrow.names)
    rows = rows_in_a_block(path, file.metadata.num_rows, size)
    # Arrow keeps one batch size for an open file, and two passes over it may be under way.
    with opened(path, file.metadata) as own:
        yield from filter(len, own.iter_batches(rows, columns=columns))


def plain_column(cells: pa.Array) -> np.ndarray:
    """Cells that are no lists, with nulls masked. Arrow's own scalars hold what NumPy cannot."""
    if pa.types.is_dictionary(cells.type):  # pandas's categorical columns
        cells = cells.dictionary_decode()
    if isinstance(cells, pa.ExtensionArray):
        cells = cells.storage
    kind, types = cells.type, pa.types
    if types.is_floating(kind):
        values = cells.to_numpy(zero_copy_only=False)  # with NaN beneath the mask
    elif types.is_integer(kind) or types.is_boolean(kind):
        values = cells.fill_null(pa.scalar(0).cast(kind)).to_numpy(zero_copy_only=False)
    elif kind in (pa.string(), pa.large_string(), pa.string_view()):
        values = cells.cast(pa.large_string()).fill_null("").to_numpy(False).astype(str)
    elif types.is_timestamp(kind) and kind.tz is None:
        values = cells.to_numpy(zero_copy_only=False)
    elif kind in (pa.binary(), pa.large_binary()):
        values = cells.fill_null(b"").to_numpy(zero_copy_only=False)
    else:
        values = np.fromiter(cells, object, len(cells))
    if not cells.null_count:
        return values
    return np.ma.array(values, mask=cells.is_null().to_numpy(zero_copy_only=False))
