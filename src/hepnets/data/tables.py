"""Writing blocks of columns as one table.

The libraries are given open files, as they would read a colon in a name as part of a URL.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from hepnets.data.columns import FORMULA, SIGNED_NUMBER
from hepnets.data.ragged import offsets_of
from hepnets.data.rows import Columns
from hepnets.errors import InputError

TREE = "predictions"


Classes = Mapping[str, str]  # the class that each of some columns is the score of


class Block(NamedTuple):
    columns: Columns
    in_event: np.ndarray | None = None  # the rows in each event, to write a list for each


def _write_csv(file: IO[bytes], blocks: Iterator[Block], classes: Classes) -> None:
    def table(block: Block) -> pa.Table:
        columns = block.columns
        names = _as_text(pa.array(list(columns))).to_pylist()
        cells = [_for_text_or_root(name, values, "CSV") for name, values in columns.items()]
        return pa.table([_as_text(c) if pa.types.is_string(c.type) else c for c in cells], names)

    first = table(next(blocks))
    is_plain = all(map(str.isidentifier, first.column_names))
    options = pyarrow.csv.WriteOptions(quoting_header="none" if is_plain else "needed")
    with pyarrow.csv.CSVWriter(file, first.schema, write_options=options) as writer:
        writer.write_table(first)
        for block in blocks:
            writer.write_table(table(block))


def _write_parquet(file: IO[bytes], blocks: Iterator[Block], classes: Classes) -> None:
    def table(block: Block) -> pa.Table:
        cells = {name: _cells(name, values) for name, values in block.columns.items()}
        if block.in_event is not None:
            offsets = offsets_of(block.in_event)
            cells = {name: pa.ListArray.from_arrays(offsets, own) for name, own in cells.items()}
        return pa.table(cells, metadata={"classes": json.dumps(classes)} if classes else None)

    first = table(next(blocks))
    with pyarrow.parquet.ParquetWriter(file, first.schema, use_dictionary=False) as writer:
        writer.write_table(first)
        for block in blocks:
            writer.write_table(table(block).cast(first.schema))


def _write_root(file: IO[bytes], blocks: Iterator[Block], classes: Classes) -> None:
    import uproot

    def branches(block: Block) -> Columns:
        columns, in_event = block
        # ROOT reads brackets as a length, and a slash as the start of a type or a folder.
        named = {
            re.sub(r"[][/:]", "_", n).rstrip("_"): _branch(n, v, in_event)
            for n, v in columns.items()
        }
        if len(named) < len(columns):
            raise InputError(f"two of {', '.join(columns)} would have one name in a ROOT file")
        return named

    with uproot.recreate(file) as directory:
        title = json.dumps(classes) if classes else ""
        first = branches(next(blocks))
        tree = directory.mktree(TREE, first, title, counter_name=lambda _: f"n_{TREE}")
        for block in blocks:
            tree.extend(branches(block))


def _branch(name: str, values: np.ndarray, in_event: np.ndarray | None = None) -> Any:
    import awkward as ak

    if in_event is not None:
        if not isinstance(flat := _branch(name, values), np.ndarray):
            raise _unfit(name, "lists of text", "ROOT")
        return ak.unflatten(flat, in_event)
    cells = _for_text_or_root(name, values, "ROOT")
    if pa.types.is_floating(cells.type):
        return cells.to_numpy(zero_copy_only=False)  # a null becomes NaN
    if cells.null_count:
        raise _unfit(name, "nulls", "ROOT")
    if pa.types.is_string(cells.type):
        return ak.from_iter(cells.to_pylist())
    if pa.types.is_integer(cells.type) or pa.types.is_boolean(cells.type):
        return cells.to_numpy(zero_copy_only=False)
    raise _unfit(name, f"{cells.type} values", "ROOT")


def _cells(name: str, values: np.ndarray) -> Any:
    try:
        return pa.array(
            values if values.dtype.isnative else values.astype(values.dtype.newbyteorder())
        )
    except pa.ArrowException:
        raise InputError(
            f"the kept column {name} holds {values.dtype}, which no table can"
        ) from None


def _for_text_or_root(name: str, values: np.ndarray, form: str) -> Any:
    """The cells for CSV or ROOT, which have neither half precision nor bytes."""
    cells = _cells(name, values.astype(np.float32) if values.dtype.char == "e" else values)
    try:
        return cells.cast(pa.string()) if pa.types.is_binary(cells.type) else cells
    except pa.ArrowInvalid:
        raise _unfit(name, "bytes that are no text", form) from None


def _as_text(cells: Any) -> Any:
    """The cells, with an apostrophe before any that a spreadsheet would run as a formula."""
    is_number = pc.match_substring_regex(cells, SIGNED_NUMBER)
    is_formula = pc.and_not(pc.match_substring_regex(cells, FORMULA), is_number)
    return pc.if_else(is_formula, pc.binary_join_element_wise("'", cells, ""), cells)


def _unfit(name: str, what: str, form: str) -> InputError:
    return InputError(
        f"the kept column {name} has {what}, which {form} cannot hold; write .parquet"
    )


WRITERS: dict[str, Callable[[IO[bytes], Iterator[Block], Classes], None]] = {
    ".csv": _write_csv,
    ".parquet": _write_parquet,
    ".root": _write_root,
}
