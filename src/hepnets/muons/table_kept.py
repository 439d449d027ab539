"""Further columns of a table, each in one type that holds all its cells exactly."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hepnets.files import PathLike
from hepnets.muons import table_files


@dataclass
class KeptColumn:
    """What is true of all the cells seen so far."""

    place: int
    is_typed: bool  # as in Parquet; the cells of a CSV file come as text
    has_gaps: bool = False
    are_integers: bool = True
    are_floats: bool = True
    has_point: bool = False
    width: int = 1

    def see(self, batch: pa.RecordBatch) -> None:
        cells = batch[self.place]
        text = cells.cast(pa.string())
        self.has_gaps |= cells.null_count > 0
        self.width = max(self.width, pc.max(pc.utf8_length(text)).as_py() or 0)
        if not self.is_typed:
            # Identifiers with leading zeros, or too long for an integer, stay text.
            integers = _cast(text, pa.int64())
            self.are_integers &= integers is not None and integers.cast(text.type).equals(text)
            self.are_floats &= _cast(text, pa.float64()) is not None
            self.has_point |= bool(pc.any(pc.match_substring(text, ".")).as_py())

    def of(self, batch: pa.RecordBatch) -> np.ndarray:
        """Never an array of objects, which only a pickle could save."""
        cells = batch[self.place]
        if not self.is_typed and self.are_integers and not self.has_gaps:
            cells = cells.cast(pa.int64())
        elif not self.is_typed and self.are_floats and self.has_point:
            cells = cells.cast(pa.float64())
        exact = not self.has_gaps or pa.types.is_floating(cells.type)
        if exact and pa.types.is_primitive(cells.type):
            return cells.to_numpy(zero_copy_only=False, writable=True)
        text = cells.cast(pa.string()).fill_null("")
        return text.to_numpy(zero_copy_only=False).astype(f"U{self.width}")


def kept_columns(path: PathLike, places: Mapping[str, int]) -> dict[str, KeptColumn]:
    """Goes through the whole file, unless there is nothing to keep."""
    is_typed = table_files.is_parquet(path)
    columns = {name: KeptColumn(place, is_typed) for name, place in places.items()}
    for batch in table_files.batches(path) if columns else ():
        for column in columns.values():
            column.see(batch)
    return columns


def _cast(text: pa.Array, kind: pa.DataType) -> pa.Array | None:
    try:
        return text.cast(kind)
    except pa.ArrowInvalid:
        return None
