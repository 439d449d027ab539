"""HDF5 files as named columns: plain datasets, fields of compound ones and pandas frames."""

import math
import pickletools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import h5py
import hdf5plugin  # noqa: F401  (registers blosc and the other compression filters)
import numpy as np

from hepnets.errors import InputError
from hepnets.jets.readers.stores import Chunk, Store, numbered_families
from hepnets.utils.blocks import StoredArray, aligned_blocks


class _Place(NamedTuple):
    dataset: h5py.Dataset
    field: str | None = None  # of a compound type
    columns: int | slice | None = None  # along the second axis

    def within(self, rows: np.ndarray) -> np.ndarray:
        values = rows if self.field is None else rows[self.field]
        values = values if self.columns is None else values[:, self.columns]
        is_text = h5py.check_string_dtype(values.dtype)
        return np.char.decode(values.astype(bytes), "utf-8") if is_text else values


@contextmanager
def open_store(path: str, tree: str | None) -> Iterator[Store]:
    with h5py.File(path) as file:
        group = file if tree is None else _members(file, recursive=True).get(tree.strip("/"))
        if not isinstance(group, h5py.Group):
            raise InputError(f"{path}: has no group {tree!r}")
        inside = list(_members(group).values())
        if len(inside) == 1 and "pandas_type" in inside[0].attrs:
            group = inside[0]
        places = dict(_places(group))

        def stored(names: Sequence[str]) -> dict[str, StoredArray]:
            datasets = {places[name].dataset.name: places[name].dataset for name in names}
            return {key: _stored(dataset) for key, dataset in datasets.items()}

        def preview(name: str) -> np.ndarray:
            return places[name].within(places[name].dataset[:0])

        def unpacked_bytes(names: Sequence[str]) -> int:
            return sum(array.unpacked_bytes for array in stored(names).values())

        def chunks(names: Sequence[str]) -> Iterator[Chunk]:
            keys = {name: places[name].dataset.name for name in names}
            for blocks in aligned_blocks(path, stored(names)):
                yield {name: places[name].within(blocks[key]) for name, key in keys.items()}

        families = {name for name in places if "{i}" in name}
        names = dict.fromkeys(name for name in places if name not in families)
        yield Store(path, "HDF5", names, preview, unpacked_bytes, chunks, tree, joined=families)


def _stored(dataset: h5py.Dataset) -> StoredArray:
    size = math.prod(dataset.shape) * dataset.dtype.itemsize
    if dataset.dtype.hasobject:  # lists and text lie elsewhere in the file, never compressed
        size += dataset.file.id.get_filesize() // 3  # shared by at least three momenta
    piece = dataset.chunks[0] if dataset.chunks else 1
    return StoredArray(len(dataset), size, partial(_read, dataset), lambda row: row + -row % piece)


def _read(dataset: h5py.Dataset, start: int, stop: int) -> np.ndarray:
    stored, dtype = dataset.id.get_type(), dataset.dtype
    if dtype.hasobject or dtype.subdtype:
        return dataset[start:stop]
    # PyTables stores booleans as bit fields, which HDF5 will not convert: take the bytes as stored.
    as_stored = "CLASS" in dataset.attrs and dtype.itemsize == stored.get_size()
    shape = (stop - start, *dataset.shape[1:])
    values, selection = np.empty(shape, dtype), dataset.id.get_space()
    selection.select_hyperslab((start,) + (0,) * (dataset.ndim - 1), shape)
    # Unlike indexing, this call lets other threads run.
    dataset.id.read(h5py.h5s.create_simple(shape), selection, values, stored if as_stored else None)
    return values


def _members(group: h5py.Group, recursive: bool = False) -> dict[str, Any]:
    """What the group itself holds. Links may lead to other files or round in circles."""
    names: list[str] = []
    group.visit(names.append)
    return {name: group[name] for name in names if recursive or "/" not in name}


def _places(group: h5py.Group, prefix: str = "") -> Iterator[tuple[str, _Place]]:
    if "pandas_type" in group.attrs:
        for dataset, field, names in _pandas_blocks(group):
            yield from _block_places(dataset, field, [prefix + name for name in names])
        return
    for name, member in _members(group).items():
        if isinstance(member, h5py.Group):
            yield from _places(member, f"{prefix}{name}/")
        elif isinstance(member, h5py.Dataset) and member.ndim > 0:
            for field in member.dtype.names or [None]:
                yield prefix + name + (f"/{field}" if field else ""), _Place(member, field)


def _pandas_blocks(frame: h5py.Group) -> Iterator[tuple[h5py.Dataset, str | None, list[str]]]:
    """Each block of a frame in pandas's table or fixed format, with the names of its columns."""
    if "table" in frame:
        table = frame["table"]
        for field in table.dtype.names:
            is_block = table.dtype[field].ndim > 0
            yield table, field, _texts(table.attrs[f"{field}_kind"]) if is_block else [field]
        return
    for block in range(frame.attrs["nblocks"]):
        values = frame[f"block{block}_values"]
        if values.ndim == 2:  # the others are pickled objects
            yield values, None, frame[f"block{block}_items"][:].astype(str).tolist()


def _texts(pickled: bytes) -> list[str]:
    """The strings in a pickled list, found by disassembling it: nothing is ever unpickled."""
    operations = pickletools.genops(bytes(pickled))
    return [text for op, text, _ in operations if isinstance(text, str) and op.name != "GLOBAL"]


def _block_places(
    dataset: h5py.Dataset, field: str | None, names: list[str]
) -> Iterator[tuple[str, _Place]]:
    width = dataset.shape[1:] if field is None else dataset.dtype[field].shape
    if width not in ((), (len(names),)):
        raise ValueError("pandas's column names are not a plain list of text")
    columns = {name: index for index, name in enumerate(names)}
    for name, index in columns.items():
        yield name, _Place(dataset, field, index if width else None)
    for family, members in numbered_families(names).items():
        first, second, last = (columns[members[i]] for i in (0, 1, -1))
        evenly_spaced = slice(first, last + 1, second - first)
        if names[evenly_spaced] == members:  # then the family is a view, and needs no stacking
            yield family, _Place(dataset, field, evenly_spaced)
