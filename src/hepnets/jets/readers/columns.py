"""Opening a file by its content, and reading the columns that a mapping names."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from hepnets.core.errors import InputError, unknown_name
from hepnets.core.files import PathLike, reading
from hepnets.jets.readers.stores import Chunk, Store, Tables, numbered_families

_HDF5 = b"\x89HDF"
# By a file's first bytes. Each module is imported when needed: the libraries are slow to load.
_FORMATS = {
    b"PK\x03\x04": ("a NumPy archive", "npz"),
    b"root": ("a ROOT file", "root"),
    b"PAR1": ("a Parquet file", "parquet"),
    _HDF5: ("an HDF5 file", "hdf5"),
}

# The stored names that a column needs, and how it is made from their arrays.
_Recipe = tuple[list[str], Callable[[list[Any]], Any]]


@contextmanager
def open_tables(path: PathLike) -> Iterator[Tables]:
    """Open a file whatever its suffix. A library's error inside the block comes out named."""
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


def has_column(store: Store, column: str) -> bool:
    return _resolve(store, column) is not None


def stored_names(store: Store, column: str) -> list[str]:
    """The names in the file that a column is made of."""
    return _recipes(store, [column])[1]


def preview(store: Store, column: str) -> Any:
    recipes, names = _recipes(store, [column])
    return recipes[column][1]([store.preview(name) for name in names])


def read_columns(store: Store, columns: Sequence[str]) -> Iterator[Chunk]:
    """Chunks of rows. `X[2]` picks from the last axis of X, and `E_{i}` joins E_0, E_1, ...."""
    recipes, names = _recipes(store, columns)
    for chunk in store.chunks(names):
        yield {c: make([chunk[name] for name in needed]) for c, (needed, make) in recipes.items()}


def unpacked_bytes(store: Store, columns: Sequence[str]) -> int:
    return store.unpacked_bytes(_recipes(store, columns)[1])


def _recipes(store: Store, columns: Sequence[str]) -> tuple[dict[str, _Recipe], list[str]]:
    recipes = {}
    for column in columns:
        if (recipe := _resolve(store, column)) is None:
            raise InputError(f"{store.path}: {_no_such_column(store, column)}")
        recipes[column] = recipe
    return recipes, list(dict.fromkeys(name for needed, _ in recipes.values() for name in needed))


def _resolve(store: Store, column: str) -> _Recipe | None:
    if column in store.names or column in store.joined:
        return [column], lambda arrays: arrays[0]
    if column.startswith("/") and column in store.elsewhere():
        return [column], lambda arrays: arrays[0]
    if "{i}" in column and (members := numbered_families(store.names).get(column)):
        return members, _stacked
    if (match := re.fullmatch(r"(.+)\[(\d+)\]", column)) and match[1] in store.names:

        def pick(arrays: list[Any]) -> Any:
            try:
                return arrays[0][:, ..., int(match[2])]
            except IndexError as error:
                raise InputError(f"{store.path}: {match[1]} has no column {match[2]}") from error

        return [match[1]], pick
    return None


def _no_such_column(store: Store, column: str) -> str:
    message = str(unknown_name("column", column, store.names))
    too_many_to_list = len(message) > len(column) + 200
    return (
        f"unknown column {column!r}; `hepnets inspect` lists them" if too_many_to_list else message
    )


def _stacked(arrays: list[Any]) -> np.ndarray:
    slots = [as_numpy(array) for array in arrays]
    return (np.ma if any(map(np.ma.is_masked, slots)) else np).stack(slots).swapaxes(0, 1)


def as_numpy(array: Any) -> np.ndarray:
    """A column without variable-length lists. It is masked only if it has nulls."""
    values = array if isinstance(array, np.ndarray) else array.to_numpy()
    return values if np.ma.is_masked(values) else np.asarray(values)
