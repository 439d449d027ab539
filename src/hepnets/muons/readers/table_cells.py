"""The cells of a CSV or Parquet file, a batch of rows at a time."""

import csv
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from hepnets.core.files import PathLike, file_size, open_binary, real_name
from hepnets.data import parquet
from hepnets.data.blocks import MAX_COMPRESSION, rows_in_a_block
from hepnets.errors import InputError
from hepnets.muons.readers.variables import FIELD_NAMES, VARIABLE_NAMES
from hepnets.muons.tracks import check_size

MAX_CSV_BYTES = 16 * 10**9
MAX_COLUMNS = 1000
_ALWAYS_ALLOWED_BYTES = 10**9
_HEADER_SEARCH_BYTES = 65_536
_CSV_BLOCK_BYTES = 2 * 2**20
_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".lz4": "lz4", ".zst": "zstd"}
_HIT_COLUMN = re.compile(rf"({'|'.join(FIELD_NAMES)})[\W_]?\d", re.IGNORECASE)
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_NO_VALUE = r"(?i)^(|nan|n/?a|null|none)$"


def is_parquet(path: PathLike) -> bool:
    with open_binary(path) as file:
        return file.read(4) == b"PAR1"


def column_names(path: PathLike) -> list[str]:
    """The header as the file spells it. Raises unless it looks like that of the study's table."""
    if is_parquet(path):
        with open_binary(path) as file:
            names = pyarrow.parquet.read_schema(file).names
    else:
        names, _, _ = _csv_header(path)
    if not _is_header(" ".join(names)):
        raise _not_tracks(path)
    if len(names) > MAX_COLUMNS:
        raise InputError(f"{path}: {len(names):,} columns; the limit is {MAX_COLUMNS:,}")
    return names


def check_fits_memory(path: PathLike) -> None:
    if is_parquet(path):
        with parquet.opened(path) as file:
            check_size(path, file.metadata.num_rows, least=0)
    elif file_size(path) > MAX_CSV_BYTES:
        raise InputError(
            f"{path}: a CSV file that is read whole may have at most {MAX_CSV_BYTES / 1e9:g} GB"
        )


def batches(path: PathLike) -> Iterator[pa.RecordBatch]:
    """Every row that has anything in it. The cells of a CSV file come as text."""
    step = rows_in_a_block(path, 1, 4 * len(VARIABLE_NAMES))
    for batch in _parquet_batches(path) if is_parquet(path) else _csv_batches(path):
        yield from (batch.slice(start, step) for start in range(0, len(batch), step))


def numbers(cells: pa.Array) -> np.ndarray:
    """The cells as float32: NaN for one without a value, infinity for text that is no number."""
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return cells.cast(pa.float32(), safe=False).to_numpy(zero_copy_only=False)
    # Arrow's Unicode trimming would raise for a cell that is not UTF-8, and name no row.
    text = pc.ascii_trim_whitespace(pc.replace_substring(cells.cast(pa.string()), "\xa0", " "))
    # None of the table's quantities reaches 1,000, so a comma is a decimal one.
    text = pc.replace_substring(pc.replace_substring(text, ",", "."), "−", "-")
    other = pc.if_else(pc.match_substring_regex(text, _NO_VALUE), "nan", "inf")
    text = pc.if_else(pc.match_substring_regex(text, _NUMBER), text, other)
    return text.cast(pa.float32()).to_numpy(zero_copy_only=False)


def _without_empty_rows(batch: pa.RecordBatch) -> pa.RecordBatch:
    if not all(column.null_count for column in batch.columns):
        return batch
    return batch.filter(reduce(pc.or_, map(pc.is_valid, batch.columns)))


def _is_header(line: str) -> bool:
    """Whether the line names three hit fields. One is too few: a table of jets may have phi_0."""
    return len(set(_HIT_COLUMN.findall(line.lower()))) >= 3


def _not_tracks(path: PathLike) -> InputError:
    return InputError(
        f"{path}: not muon tracks; expected an EMTF ntuple, a raw .npz file, or a Parquet or CSV "
        "table with columns such as Phi_0 and Theta_0"
    )


def _parquet_batches(path: PathLike) -> Iterator[pa.RecordBatch]:
    with parquet.opened(path) as file:
        yield from map(_without_empty_rows, parquet.batches(path, file))


def _utf8(path: PathLike) -> pa.NativeFile:
    """The file's text, unpacked if its name says so. Excel's "Unicode text" is UTF-16."""

    def unpacked() -> pa.NativeFile:
        return pa.input_stream(open_binary(path), _COMPRESSIONS.get(Path(real_name(path)).suffix))

    with unpacked() as stream:
        encoding = json.detect_encoding(stream.read(4))
    return pa.transcoding_input_stream(unpacked(), encoding.removesuffix("-sig"), "utf-8")


def _csv_header(path: PathLike) -> tuple[list[str], str, int]:
    """The column names, their separator and the bytes to their end. A title may come first."""
    with _utf8(path) as stream:
        lines = stream.read(_HEADER_SEARCH_BYTES).splitlines(keepends=True)
    for number, line in enumerate(lines):
        if _is_header(text := line.decode("utf-8-sig", errors="replace")):
            separator = csv.Sniffer().sniff(text, delimiters=",;\t| ").delimiter
            names = next(csv.reader([text], delimiter=separator))
            return names, separator, sum(map(len, lines[: number + 1]))
    raise _not_tracks(path)


def _csv_batches(path: PathLike) -> Iterator[pa.RecordBatch]:
    names, separator, header_bytes = _csv_header(path)
    rows = 0
    for text in _whole_lines(path, header_bytes):
        for batch in _parsed(path, text, names, separator, rows).to_batches():
            for name, cells in zip(names, batch.columns, strict=True):
                if b"\n" in cells.buffers()[-1].to_pybytes():
                    raise InputError(f"{path}: a quotation mark in {name!r} joins several rows")
            rows += len(batch := _without_empty_rows(batch))
            yield batch


def _whole_lines(path: PathLike, skipped_bytes: int) -> Iterator[bytes]:
    """The text in pieces that end with a line. Arrow's own CSV stream can hang if left early."""
    rest, unpacked = b"", 0
    limit = max(_ALWAYS_ALLOWED_BYTES, MAX_COMPRESSION * file_size(path))
    with _utf8(path) as stream:
        stream.read(skipped_bytes)
        while fresh := stream.read(_CSV_BLOCK_BYTES):
            if (unpacked := unpacked + len(fresh)) > limit:  # a .gz file does not state its size
                raise InputError(f"{path}: unpacks to over {MAX_COMPRESSION} times its size")
            if len(rest) > _CSV_BLOCK_BYTES:
                raise InputError(f"{path}: a line is longer than {_CSV_BLOCK_BYTES >> 20} MB")
            text = rest + fresh
            end = text.rfind(b"\n") + 1 or text.rfind(b"\r") + 1
            rest = text[end:]
            if end:
                yield text[:end]
    if rest:
        yield rest


def _parsed(
    path: PathLike, text: bytes, names: list[str], separator: str, first_row: int
) -> pa.Table:
    places = [str(place) for place in range(len(names))]  # the names may repeat
    ragged = []

    def on_ragged_row(row: pyarrow.csv.InvalidRow) -> str:
        if not row.text.replace(separator, "").strip():
            return "skip"
        ragged.append(row)
        return "error"

    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(text),
            # On one thread, Arrow knows the number of a ragged row.
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(text) + 1, column_names=places
            ),
            pyarrow.csv.ParseOptions(delimiter=separator, invalid_row_handler=on_ragged_row),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(places, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise
        row = ragged[0]
        raise InputError(
            f"{path}, row {first_row + row.number - 1}: {row.actual_columns} cell(s) under "
            f"{row.expected_columns} column names, starting {row.text[:30]!r}"
        ) from error
