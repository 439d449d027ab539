"""HDF5 files as named columns: plain datasets, fields of compound ones and pandas frames."""

import math
import pickletools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache, partial
from pathlib import Path
from typing import IO, Any, NamedTuple

import h5py
import hdf5plugin  # noqa: F401  (registers blosc and the other compression filters)
import numpy as np

from hepnets.core.files import PathLike, open_binary, reading
from hepnets.core.urls import is_url
from hepnets.data.blocks import StoredArray, aligned_blocks
from hepnets.errors import InputError
from hepnets.jets.readers.stores import Chunk, ColumnStore, Tables, numbered_families

_MOST_GROUPS = 10_000
_DEEPEST = 8  # of virtual datasets that are made of others


class _Place(NamedTuple):
    """Where a column's values are stored."""

    dataset: h5py.Dataset
    field: str | None = None  # of a compound type
    columns: int | slice | None = None  # along the second axis

    def within(self, rows: np.ndarray) -> np.ndarray:
        values = rows if self.field is None else rows[self.field]
        values = values if self.columns is None else values[:, self.columns]
        is_text = h5py.check_string_dtype(values.dtype)
        return np.char.decode(values.astype(bytes), "utf-8") if is_text else values


class _Unusable(NamedTuple):
    """A link that leads to no data in this file. It is an error only if that column is read."""

    reason: str


@contextmanager
def open_tables(path: str) -> Iterator[Tables]:
    # Only by a name of its own can HDF5 find a virtual dataset's parts, and let other threads run.
    with (
        open_binary(path) if is_url(path) else nullcontext(path) as source,
        _opened(source) as file,
    ):
        groups: dict[str | None, Any] = {None: file}
        places = dict(_places(file, "/", groups, (file,)))
        first_name = {group: tree for tree, group in reversed(groups.items())}  # links add others
        yield {tree: partial(_store, path, places, first_name[g]) for tree, g in groups.items()}


def _opened(path: PathLike | IO[bytes]) -> h5py.File:
    try:
        return h5py.File(path)
    except OSError as error:
        if "lock" not in str(error) or isinstance(error, BlockingIOError):
            raise
        return h5py.File(path, locking=False)  # a file system without locks


def _store(path: str, everything: dict[str, _Place | _Unusable], tree: str | None) -> ColumnStore:
    prefix = f"/{tree}/" if tree else "/"
    own = {name.removeprefix(prefix): name for name in everything if name.startswith(prefix)}

    @cache
    def place(name: str) -> _Place:
        if isinstance(found := everything[own.get(name, name)], _Unusable):
            raise InputError(f"{path}: {name} {found.reason}")
        return found

    def stored(names: Sequence[str]) -> dict[str, StoredArray]:
        datasets = {place(name).dataset.name: place(name).dataset for name in names}
        for name, dataset in datasets.items():
            if reason := _why_incomplete(dataset):
                raise InputError(f"{path}: the virtual dataset {name} {reason}")
        return {key: _stored(dataset) for key, dataset in datasets.items()}

    def chunks(names: Sequence[str]) -> Iterator[Chunk]:
        keys = {name: place(name).dataset.name for name in names}
        for blocks in aligned_blocks(path, stored(names)):
            yield {name: place(name).within(blocks[key]) for name, key in keys.items()}

    families = {name for name in own if "{i}" in name}
    return ColumnStore(
        path,
        "HDF5",
        dict.fromkeys(name for name in own if name not in families),
        preview=lambda name: place(name).within(place(name).dataset[:0]),
        rows=lambda name: len(place(name).dataset),
        unpacked_bytes=lambda names: sum(one.unpacked_bytes for one in stored(names).values()),
        chunks=chunks,
        tree=tree,
        joined=families,
        elsewhere=lambda: [name for name in everything if not name.startswith(prefix)],
    )


def _why_incomplete(dataset: h5py.Dataset, depth: int = 0) -> str | None:
    """Why a virtual dataset is incomplete, if it is. HDF5 would silently fill it with zeros."""
    if not dataset.is_virtual:
        return None
    if dataset.file.driver == "fileobj":
        return "cannot be read from a URL; give its parts"
    if depth > _DEEPEST:
        return "is made of itself"
    holder, covered = Path(dataset.file.filename), 0
    parts = [(part.vspace.get_select_bounds(), part) for part in dataset.virtual_sources()]
    for (first, last), part in sorted((p for p in parts if p[0]), key=lambda p: p[0]):
        covered = max(covered, last[0] + 1) if first[0] <= covered else covered
        name = Path(holder.name if part.file_name == "." else part.file_name)
        places = (holder.parent / name, holder.parent / name.name, name)
        if (found := next(filter(Path.is_file, places), None)) is None:
            return f"has lost its part {part.file_name}"
        with reading(found, "a part of a virtual HDF5 file"), _opened(found) as file:
            source = file.get(part.dset_name)
            if not isinstance(source, h5py.Dataset) or source.size < _least_size(part):
                return f"finds less than it needs at {part.dset_name} in {part.file_name}"
            if reason := _why_incomplete(source, depth + 1):
                return reason
    return f"has no part for row {covered}" if covered < len(dataset) else None


def _least_size(part: Any) -> int:
    if part.src_space.get_select_type() == h5py.h5s.SEL_ALL:
        return part.vspace.get_select_npoints()
    return math.prod(last + 1 for last in part.src_space.get_select_bounds()[1])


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


def _places(
    group: h5py.Group, prefix: str, groups: dict[str | None, Any], ancestors: tuple
) -> Iterator[tuple[str, _Place | _Unusable]]:
    """Every column below `group`, through soft links too. Its groups are added to `groups`."""
    if "pandas_type" in group.attrs:
        for dataset, field, names in _pandas_arrays(group):
            yield from _pandas_places(dataset, field, [prefix + name for name in names])
        return
    for name in group:
        link, path = group.get(name, getlink=True), prefix + name
        if isinstance(link, h5py.ExternalLink):
            yield path, _Unusable(f"is a link to another file; give {link.filename} itself")
        elif (member := _followed(group, name)) is None:
            yield path, _Unusable("is a link to nothing in this file")
        elif isinstance(member, h5py.Dataset) and member.ndim > 0:
            for field in member.dtype.names or [None]:
                yield path + (f"/{field}" if field else ""), _Place(member, field)
        elif isinstance(member, h5py.Group) and member not in ancestors:
            if len(groups) > _MOST_GROUPS:  # links can multiply without end
                raise ValueError(f"it has more than the limit of {_MOST_GROUPS:,} groups")
            groups[path[1:]] = member
            yield from _places(member, f"{path}/", groups, (*ancestors, member))


def _followed(group: h5py.Group, name: str) -> Any:
    try:
        member = group[name]
    except (KeyError, RuntimeError):  # the second for links that go round in a circle
        return None
    return member if member.file == group.file else None


def _pandas_arrays(frame: h5py.Group) -> Iterator[tuple[h5py.Dataset, str | None, list[str]]]:
    """Each array of a frame in pandas's table or fixed format, with the names of its columns."""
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


def _pandas_places(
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
