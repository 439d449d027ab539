"""The study's table, CSV or Parquet: a column for each field of each slot, φ and θ in degrees."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from hepnets.core.files import PathLike
from hepnets.core.threads import in_threads
from hepnets.data.parquet import plain_column
from hepnets.errors import InputError, unknown_name
from hepnets.muons.readers import table_cells
from hepnets.muons.readers.variables import (
    EXTRA_NAMES,
    FIELD_NAMES,
    HIT_NAMES,
    ROAD_NAMES,
    TRUTH_NAMES,
    VARIABLE_NAMES,
    WORDS_NAME,
    UncheckedTracks,
    extras_of,
    variables_of,
)
from hepnets.muons.tracks import (
    CSC_SLOTS,
    PHI,
    PHI_UNITS_PER_DEGREE,
    SLOTS,
    TABLE_SLOTS,
    THETA,
    THETA_DEGREES_PER_UNIT,
    Tracks,
)

NAME = "the muon study's table"
check_fits_memory = table_cells.check_fits_memory
_THETA_TOLERANCE_UNITS = 0.1  # θ further from a whole unit has an offset or other units


@dataclass
class _KeptColumn:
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


def recognises(path: PathLike) -> bool:
    """True for the study's table. Any other file raises `InputError`."""
    return bool(table_cells.column_names(path))


def blocks(path: PathLike, keep: Sequence[str] = ()) -> Iterator[UncheckedTracks]:
    """The file's rows. `keep` names columns to copy; an unnamed first one is called `index`."""
    file_names = table_cells.column_names(path)
    places = _places(path, file_names)
    kept = _kept_columns(path, file_names, keep)
    return in_threads(partial(_block, places, kept), table_cells.batches(path))


def _block(
    places: dict[str, int], kept: dict[str, _KeptColumn], batch: pa.RecordBatch
) -> UncheckedTracks:
    def columns(names: Sequence[str]) -> np.ndarray:
        values = np.empty((len(names), len(batch)), np.float32)
        for name, column in zip(names, values, strict=True):
            absent = 1 if name.startswith("Mask") else np.nan
            column[:] = table_cells.numbers(batch[places[name]]) if name in places else absent
        return values.T

    def text_of(name: str, row: int) -> str:
        cell = batch[places[name]][row : row + 1].cast(pa.string()).cast(pa.binary())
        return cell[0].as_py().decode(errors="replace")

    beyond_cscs = _hit_names(range(len(CSC_SLOTS), len(SLOTS)))
    slots = len(CSC_SLOTS if places.keys().isdisjoint([*beyond_cscs, WORDS_NAME]) else SLOTS)
    fields = columns(_hit_names(range(slots))).reshape(len(batch), len(FIELD_NAMES), slots)
    _degrees_to_units(fields[:, PHI], fields[:, THETA])
    truth = columns(TRUTH_NAMES) if TRUTH_NAMES[0] in places else None
    copied = {name: column.of(batch) for name, column in kept.items()}
    extras = {name: _exact_numbers(batch[places[name]]) for name in EXTRA_NAMES if name in places}
    return UncheckedTracks(fields, columns(ROAD_NAMES), truth, copied, text_of, extras)


def _exact_numbers(cells: pa.Array) -> np.ndarray:
    """Integers if all the cells are, as a float32 cannot hold an event number."""
    integers = _cast(cells, pa.int64())
    if integers is None or integers.null_count:
        return table_cells.numbers(cells)
    return integers.to_numpy()


def write(parts: Iterator[Tracks], slots: Sequence[int], path: Path) -> None:
    """Write the columns of `slots`. A CSV file begins with the study's unnamed index."""
    first = next(parts)
    names = [*_hit_names(slots), *ROAD_NAMES, *(() if first.truth is None else TRUTH_NAMES)]
    indexed = path.suffix != ".parquet"
    schema = pa.schema(
        [("", pa.int64())] * indexed
        + [(name, pa.float32()) for name in names]
        + [(name, pa.from_numpy_dtype(column.dtype)) for name, column in extras_of(first).items()]
    )
    with path.open("wb") as file:
        if indexed:
            file.write(f"{','.join(schema.names)}\n".encode())  # Arrow would quote every name
            options = pyarrow.csv.WriteOptions(include_header=False)
            writer = pyarrow.csv.CSVWriter(file, schema, write_options=options)
        else:
            writer = pyarrow.parquet.ParquetWriter(file, schema, compression="zstd")
        with writer:
            start = 0
            for part in chain([first], parts):
                variables = variables_of(part).astype(float).T
                fields = np.split(variables[: len(HIT_NAMES)], len(FIELD_NAMES))  # views
                fields[PHI] /= PHI_UNITS_PER_DEGREE
                fields[THETA] *= THETA_DEGREES_PER_UNIT
                columns = dict(zip(VARIABLE_NAMES, variables.astype(np.float32), strict=True))
                if part.truth is not None:
                    columns |= zip(TRUTH_NAMES, part.truth.T, strict=True)
                columns |= extras_of(part)
                columns[""] = np.arange(start, start := start + len(part))
                cells = [pa.array(columns[name], from_pandas=True) for name in schema.names]
                writer.write(pa.record_batch(cells, schema=schema))


def _hit_names(slots: Sequence[int]) -> list[str]:
    return [f"{field}_{slot}" for field in FIELD_NAMES for slot in slots]


def _key(name: str) -> str:
    """A column's name without regard to letter case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", name).lower()


def _places(path: PathLike, names: Sequence[str]) -> dict[str, int]:
    """Each variable's and parameter's place in the file. A slot that is there must be whole."""
    extras = EXTRA_NAMES if _key(WORDS_NAME) in map(_key, names) else ()
    ours = {_key(name): name for name in VARIABLE_NAMES + TRUTH_NAMES + extras}
    places: dict[str, int] = {}
    for place, key in enumerate(map(_key, names)):
        if key in ours and places.setdefault(ours[key], place) != place:
            raise InputError(f"{path}: two columns are called {ours[key]}")
    slots = {HIT_NAMES.index(name) % len(SLOTS) for name in places if name in HIT_NAMES}
    needed = [*_hit_names(sorted(slots.union(TABLE_SLOTS))), *ROAD_NAMES]
    if missing := [name for name in needed if name not in places]:
        raise InputError(f"{path}: no column {', '.join(missing)}")
    return places


def _kept_columns(path: PathLike, names: list[str], keep: Sequence[str]) -> dict[str, _KeptColumn]:
    """Find each column, and settle its type in a pass over the whole file."""
    if _key(names[0]) in ("", "unnamed0"):
        names = ["index", *names[1:]]
    keys = [_key(name) for name in names]
    columns = {}
    for name in keep:
        if _key(name) not in keys:
            raise InputError(f"{path}: {unknown_name('column', name, names)}")
        place = names.index(name) if name in names else keys.index(_key(name))
        columns[name] = _KeptColumn(place, table_cells.is_parquet(path))
    for batch in table_cells.batches(path) if columns else ():
        for column in columns.values():
            column.see(batch)
    return columns


def _cast(text: pa.Array, kind: pa.DataType) -> pa.Array | None:
    try:
        return text.cast(kind)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None


def _degrees_to_units(phi: np.ndarray, theta: np.ndarray) -> None:
    with np.errstate(over="ignore", invalid="ignore"):  # infinities are then named as bad cells
        np.rint(phi * PHI_UNITS_PER_DEGREE, out=phi)
        theta /= THETA_DEGREES_PER_UNIT
        whole = np.rint(theta)
        np.copyto(theta, whole, where=np.abs(theta - whole) < _THETA_TOLERANCE_UNITS)
