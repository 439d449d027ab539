"""The columns of a table that `keep` names, each in one type that holds all its cells exactly."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hepnets.core.files import PathLike
from hepnets.data.parquet import plain_column
from hepnets.muons.readers import table_cells


@dataclass
class KeptColumn:
    """A column to copy. `see` finds a type that fits every batch, and `of` converts one to it."""

    place: int
    is_typed: bool  # as in Parquet; the cells of a CSV file come as text
    are_integers: bool = True
    are_floats: bool = True
    has_point: bool = False
    width: int = 1

    def see(self, batch: pa.RecordBatch) -> None:
        cells = batch[self.place]
        if self.is_typed:
            self.width = max(self.width, plain_column(cells).itemsize // np.dtype("U1").itemsize)
            return
        self.width = max(self.width, pc.max(pc.utf8_length(cells)).as_py() or 0)
        # Identifiers with leading zeros, or too long for an integer, stay text.
        integers = _cast(cells, pa.int64())
        self.are_integers &= integers is not None and integers.cast(cells.type).equals(cells)
        self.are_floats &= _cast(cells, pa.float64()) is not None
        self.has_point |= bool(pc.any(pc.match_substring(cells, ".")).as_py())

    def of(self, batch: pa.RecordBatch) -> np.ndarray:
        cells = batch[self.place]
        if not self.is_typed:
            is_number = self.are_integers or (self.are_floats and self.has_point)
            number = pa.int64() if self.are_integers else pa.float64()
            cells = cells.cast(number) if is_number else cells.fill_null("")
        values = plain_column(cells)
        return values.astype(f"U{self.width}" if values.dtype.kind == "U" else values.dtype)


def kept_columns(path: PathLike, places: Mapping[str, int]) -> dict[str, KeptColumn]:
    """Settle each column's type, in a pass over the whole file if there is any to keep."""
    is_typed = table_cells.is_parquet(path)
    columns = {name: KeptColumn(place, is_typed) for name, place in places.items()}
    for batch in table_cells.batches(path) if columns else ():
        for column in columns.values():
            column.see(batch)
    return columns


def _cast(text: pa.Array, kind: pa.DataType) -> pa.Array | None:
    try:
        return text.cast(kind)
    except pa.ArrowInvalid:
        return None
