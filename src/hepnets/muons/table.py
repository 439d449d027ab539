"""The study's table, as CSV or Parquet: a column a field and slot, with φ and θ in degrees."""

import glob
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from hepnets.errors import InputError, unknown_name
from hepnets.files import PathLike
from hepnets.muons.layout import (
    BLOCK_TRACKS,
    FIELD_NAMES,
    HIT_NAMES,
    ROAD_NAMES,
    TABLE_SLOTS,
    TRUTH_NAMES,
    VARIABLE_NAMES,
    Block,
    check_size,
    field_columns,
    variables_of,
)
from hepnets.muons.tracks import (
    PHI,
    PHI_UNITS_PER_DEGREE,
    SLOTS,
    THETA,
    THETA_DEGREES_PER_UNIT,
    Tracks,
)

NAME = "the muon study's table"
MAX_CSV_BYTES = 16 * 10**9
MAX_COLUMNS = 1000
_HEADER_SEARCH_BYTES = 65_536
_HIT_COLUMN = re.compile(rf"({'|'.join(FIELD_NAMES)})\W?_?\d".encode(), re.IGNORECASE)
_THETA_TOLERANCE_UNITS = 0.1  # θ further from a whole unit has an offset or other units


def recognises(path: PathLike) -> bool:
    if not _is_parquet(path):
        return _header_line(path) is not None
    with Path(path).open("rb") as file:
        return _is_header(" ".join(pyarrow.parquet.read_schema(file).names).encode())


def blocks(path: PathLike) -> Iterator[Block]:
    with _opened(path) as (rows, names):
        places = _places(path, names)
        numbers = rows.project(", ".join(_as_number(place) for place in places.values()))
        for batch in numbers.to_arrow_reader(BLOCK_TRACKS):
            columns = dict(zip(places, batch.columns, strict=True))
            variables = _stacked(columns, VARIABLE_NAMES, len(batch))
            for slot in range(len(SLOTS)):
                if f"Mask_{slot}" not in columns:
                    variables[:, VARIABLE_NAMES.index(f"Mask_{slot}")] = 1
            _degrees_to_units(variables)
            labelled = TRUTH_NAMES[0] in columns
            yield Block(variables, _stacked(columns, TRUTH_NAMES, len(batch)) if labelled else None)


def kept(path: PathLike, wanted: Sequence[str]) -> dict[str, np.ndarray]:
    """Columns as the file has them. The unnamed first column is called `index`."""
    with _opened(path) as (rows, names):
        keys = [_key(name) for name in names]
        for name in wanted:
            if _key(name) not in keys:
                raise InputError(f"{path}: {unknown_name('column', name, names)}")
        places = [names.index(name) if name in names else keys.index(_key(name)) for name in wanted]
        columns = rows.project(", ".join(f"#{place + 1}" for place in places)).to_arrow_table()
    typed = columns.columns if _is_parquet(path) else map(_numbers_if_exact, columns.columns)
    return {name: _as_array(column) for name, column in zip(wanted, typed, strict=True)}


def write(parts: Iterable[Tracks], slots: Sequence[int], labelled: bool, path: Path) -> None:
    """Write the columns of `slots`. A CSV file begins with the study's unnamed index."""
    names = [*_hit_names(slots), *ROAD_NAMES, *(TRUTH_NAMES if labelled else ())]
    indexed = path.suffix != ".parquet"
    schema = pa.schema([("", pa.int64())] * indexed + [(name, pa.float32()) for name in names])
    with path.open("wb") as file:
        if indexed:
            file.write(f"{','.join(schema.names)}\n".encode())  # Arrow would quote every name
            options = pyarrow.csv.WriteOptions(include_header=False)
            writer = pyarrow.csv.CSVWriter(file, schema, write_options=options)
        else:
            writer = pyarrow.parquet.ParquetWriter(file, schema, compression="zstd")
        with writer:
            start = 0
            for part in parts:
                variables = variables_of(part).astype(float)
                variables[:, field_columns(PHI)] /= PHI_UNITS_PER_DEGREE
                variables[:, field_columns(THETA)] *= THETA_DEGREES_PER_UNIT
                columns = dict(zip(VARIABLE_NAMES, variables.T.astype(np.float32), strict=True))
                if part.truth is not None:
                    columns |= zip(TRUTH_NAMES, part.truth.T, strict=True)
                columns[""] = np.arange(start, start := start + len(part))
                cells = [pa.array(columns[name], from_pandas=True) for name in schema.names]
                writer.write(pa.record_batch(cells, schema=schema))


def _hit_names(slots: Sequence[int]) -> list[str]:
    return [f"{field}_{slot}" for field in FIELD_NAMES for slot in slots]


def _is_parquet(path: PathLike) -> bool:
    with Path(path).open("rb") as file:
        return file.read(4) == b"PAR1"


def _is_header(line: bytes) -> bool:
    return len(_HIT_COLUMN.findall(line)) >= len(FIELD_NAMES)


def _header_line(path: PathLike) -> int | None:
    """The number of lines, such as a title, above the column names."""
    with pa.input_stream(str(path)) as stream:
        lines = stream.read(_HEADER_SEARCH_BYTES).splitlines()
    return next((number for number, line in enumerate(lines) if _is_header(line)), None)


@contextmanager
def _opened(path: PathLike) -> Iterator[tuple[duckdb.DuckDBPyRelation, list[str]]]:
    """A file's rows, but for wholly empty ones, and the names of its columns."""
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    pattern = glob.escape(str(Path(path).resolve()))  # DuckDB takes every name as a pattern
    with duckdb.connect(config={**offline, "temp_directory": ""}) as database:
        database.execute("SET enable_progress_bar = false")
        try:
            opener = _parquet_rows if _is_parquet(path) else _csv_rows
            rows, names = opener(database, path, pattern)
            if len(names) > MAX_COLUMNS:
                raise InputError(f"{path}: {len(names):,} columns; the limit is {MAX_COLUMNS:,}")
            if _key(names[0]) in ("", "unnamed0"):
                names[0] = "index"
            filled = " OR ".join(f"#{place + 1} IS NOT NULL" for place in range(len(names)))
            yield rows.filter(filled), names
        except (duckdb.Error, OSError) as error:
            # DuckDB's first line alone would leave out the cause.
            fault = re.search(r"CSV Error on Line: (\d+)\n.*\n+(.*)", str(error))
            if fault is None:
                raise
            raise InputError(f"{path}, line {fault[1]}: {fault[2]}") from error


def _parquet_rows(
    database: duckdb.DuckDBPyConnection, path: PathLike, pattern: str
) -> tuple[duckdb.DuckDBPyRelation, list[str]]:
    with Path(path).open("rb") as file:
        metadata = pyarrow.parquet.read_metadata(file)
    check_size(path, metadata.num_rows)
    rows = database.read_parquet(pattern, hive_partitioning=False)
    return rows, metadata.schema.to_arrow_schema().names


def _csv_rows(
    database: duckdb.DuckDBPyConnection, path: PathLike, pattern: str
) -> tuple[duckdb.DuckDBPyRelation, list[str]]:
    if Path(path).stat().st_size > MAX_CSV_BYTES:
        raise InputError(f"{path}: a CSV file may have at most {MAX_CSV_BYTES / 1e9:g} GB")
    header_line = _header_line(path)
    if header_line is None:
        raise InputError(
            f"{path}: not muon tracks; expected a raw .npz file, or a Parquet or UTF-8 CSV table "
            "with columns such as Phi_0 and Theta_0"
        )

    def rows(header: bool) -> duckdb.DuckDBPyRelation:
        # Only the header is sampled and comments are off, so that DuckDB cannot explain a
        # damaged row away by skipping it.
        return database.read_csv(
            pattern,
            header=header,
            skiprows=header_line,
            sample_size=1,
            comment="",
            quotechar='"',
            escapechar='"',
            all_varchar=True,
            strict_mode=True,
            hive_partitioning=False,
        )

    # Read as a row, the names keep the repeats that DuckDB would rename.
    (names,) = rows(header=False).limit(1).fetchall()
    return rows(header=True), [name or "" for name in names]


def _key(name: str) -> str:
    """A column's name without regard to letter case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", name).lower()


def _places(path: PathLike, names: Sequence[str]) -> dict[str, int]:
    """Where the file has each of our columns. Beyond the study's, a slot is whole or absent."""
    ours = {_key(name): name for name in VARIABLE_NAMES + TRUTH_NAMES}
    places: dict[str, int] = {}
    for place, key in enumerate(map(_key, names)):
        if key in ours and places.setdefault(ours[key], place) != place:
            raise InputError(f"{path}: two columns are called {ours[key]}")
    slots = {HIT_NAMES.index(name) % len(SLOTS) for name in places if name in HIT_NAMES}
    needed = [*_hit_names(sorted(slots.union(TABLE_SLOTS))), *ROAD_NAMES]
    if missing := [name for name in needed if name not in places]:
        raise InputError(f"{path}: no column {', '.join(missing)}")
    return places


def _as_number(place: int) -> str:
    """SQL that gives NULL for text. No value reaches 1,000, so a comma is a decimal one."""
    cell = f"#{place + 1}"
    respelled = f"translate({cell}::VARCHAR, ',−', '.-')"
    return f"coalesce(try_cast({cell} AS FLOAT), try_cast({respelled} AS FLOAT)) AS c{place}"


def _stacked(columns: dict[str, pa.Array], names: Sequence[str], rows: int) -> np.ndarray:
    values = np.full((len(names), rows), np.nan, np.float32)
    for row, name in zip(values, names, strict=True):
        if name in columns:
            row[:] = columns[name].to_numpy(zero_copy_only=False)
    return values.T


def _degrees_to_units(variables: np.ndarray) -> None:
    phi, theta = variables[:, field_columns(PHI)], variables[:, field_columns(THETA)]
    with np.errstate(over="ignore", invalid="ignore"):  # infinities are then named as bad cells
        np.rint(phi * PHI_UNITS_PER_DEGREE, out=phi)
        theta /= THETA_DEGREES_PER_UNIT
        np.rint(theta, out=theta, where=np.abs(theta - np.rint(theta)) < _THETA_TOLERANCE_UNITS)


def _numbers_if_exact(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Identifiers with leading zeros, or too long for an integer, stay text."""
    with suppress(pa.ArrowInvalid):
        if text.null_count == 0 and text.cast(pa.int64()).cast(text.type).equals(text):
            return text.cast(pa.int64())
    with suppress(pa.ArrowInvalid):
        if any("." in cell for cell in text.drop_null().to_pylist()):
            return text.cast(pa.float64())
    return text


def _as_array(column: pa.ChunkedArray) -> np.ndarray:
    """Never an array of objects, which only a pickle could save."""
    exact = column.null_count == 0 or pa.types.is_floating(column.type)
    if exact and pa.types.is_primitive(column.type):
        return column.to_numpy()
    return column.cast(pa.string()).fill_null("").to_numpy().astype(str)
