"""Opening a file by its content, and reading the columns that a mapping names."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from hepnets.core.errors import InputError, unknown_name
from hepnets.core.files import PathLike, reading
from hepnets.jets.readers.stores import Chunk, ColumnStore, Tables, numbered_families

_HDF5 = b"\x89HDF"
# By a file's first bytes. Each module is imported when needed: the libraries are slow to load.
_FORMATS = {
    b"PK\x03\x04": ("a NumPy archive", "npz"),
    b"root": ("a ROOT file", "root"),
    b"PAR1": ("a Parquet file", "parquet"),
    _HDF5: ("an HDF5 file", "hdf5"),
}


@contextmanager
def open_tables(path: PathLike) -> Iterator[Tables]:
    """Open a file by its content. A library's error inside the `with` becomes an `InputError`."""
    with reading(path, "a jet file"):
        what, module = _format(path)
    opener = import_module(f"hepnets.jets.readers.{module}").open_tables
    with reading(path, f"{what}; it may be truncated or damaged"), opener(str(path)) as tables:
        yield tables


def _format(path: PathLike) -> tuple[str, str]:
    with Path(path).open("rb") as file:
        signature = file.read(4)
    # A user block, as MATLAB writes one, comes before HDF5's signature.
    if signature not in _FORMATS and import_module("h5py").is_hdf5(path):
        signature = _HDF5
    if signature not in _FORMATS:
        raise InputError(f"{path}: is not a NumPy .npz, ROOT, Parquet or HDF5 file")
    return _FORMATS[signature]


def has_column(store: ColumnStore, column: str) -> bool:
    return bool(_parts(store, column))


def stored_names(store: ColumnStore, *columns: str) -> list[str]:
    """The names in the file that these columns are made of. Raises for an unknown column."""
    names = []
    for column in columns:
        if not (parts := _parts(store, column)):
            message = str(unknown_name("column", column, store.names))
            if len(message) > len(column) + 200:  # too many to list
                message = f"unknown column {column!r}; `hepnets inspect` lists them"
            raise InputError(f"{store.path}: {message}")
        names += parts
    return list(dict.fromkeys(names))


def preview(store: ColumnStore, column: str) -> Any:
    parts = stored_names(store, column)
    return _assembled(store.path, column, parts, {name: store.preview(name) for name in parts})


def read_columns(store: ColumnStore, columns: Sequence[str]) -> Iterator[Chunk]:
    """Chunks of rows. `X[2]` picks from the last axis of X, and `E_{i}` joins E_0, E_1, ...."""
    parts = {column: stored_names(store, column) for column in columns}
    for chunk in store.chunks(list(dict.fromkeys(chain(*parts.values())))):
        yield {column: _assembled(store.path, column, own, chunk) for column, own in parts.items()}


def _parts(store: ColumnStore, column: str) -> list[str]:
    """The stored names behind one column, or none if the file lacks it."""
    is_here = column in store.names or column in store.joined
    if is_here or (column.startswith("/") and column in store.elsewhere()):
        return [column]
    if "{i}" in column and (members := numbered_families(store.names).get(column)):
        return members
    match = re.fullmatch(r"(.+)\[\d+\]", column)
    return [match[1]] if match and match[1] in store.names else []


def _assembled(path: str, column: str, parts: list[str], chunk: Chunk) -> Any:
    if parts == [column]:
        return chunk[column]
    if len(parts) > 1:
        slots = [as_numpy(chunk[name]) for name in parts]
        return (np.ma if any(map(np.ma.is_masked, slots)) else np).stack(slots).swapaxes(0, 1)
    name, _, index = column.removesuffix("]").rpartition("[")
    try:
        return chunk[name][:, ..., int(index)]
    except IndexError as error:
        raise InputError(f"{path}: {name} has no column {index}") from error


def as_numpy(array: Any) -> np.ndarray:
    """A column without variable-length lists as a NumPy array, masked only if it has nulls."""
    values = array if isinstance(array, np.ndarray) else array.to_numpy()
    return values if np.ma.is_masked(values) else np.asarray(values)
