"""Scratch files of pages: the bare bytes of a few hundred rows, one column after another."""

import json
import math
import os
import tempfile
from array import array
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import IO, Any, Generic, Self

import numpy as np

from hepnets.core.files import Json, PathLike, partial_prefix
from hepnets.data.ragged import OFFSETS, offsets_of
from hepnets.data.rows import Data, Origins
from hepnets.errors import InputError
from hepnets.training.streams.stream import PAGE_ROWS

SCRATCH_NAME = "unpacked-rows"
_NULLS = "nulls"  # of the kept columns that have any

# An index has a row for each page: these columns, and then the length of each of its arrays.
SOURCE, SERIAL, ROWS, OFFSET, LENGTHS = range(5)


@dataclass(frozen=True)
class Scratch(Generic[Data]):
    """Where rows of the dataclass `kind`, which came from the files `paths`, are stored."""

    kind: type[Data]
    paths: tuple[str, ...]
    folder: PathLike | None
    shared: bool  # between processes; otherwise the files have no names, and die with this one

    def new_file(self) -> IO[bytes]:
        if self.shared:
            return tempfile.NamedTemporaryFile(
                prefix=partial_prefix(SCRATCH_NAME), dir=self.folder, delete=False
            )
        return tempfile.TemporaryFile(dir=self.folder)

    def taken_apart(self, data: Data) -> tuple[Json, list[np.ndarray]]:
        """A layout, and arrays which for consecutive rows join end to end."""
        values = {field.name: getattr(data, field.name) for field in fields(data)}  # type: ignore[arg-type]
        files = np.array([self._places[path] for path in data.origins.paths], np.int32)
        values["origins"] = {"file": files[data.origins.file], "row": data.origins.row}
        values |= self._with_offsets(np.diff, values)
        constants: Json = {}
        arrays: dict[tuple[str, str | None], np.ndarray] = {}
        for name, value in values.items():
            if isinstance(value, np.ndarray):
                arrays[name, None] = value
            elif isinstance(value, dict):
                arrays |= {(name, key): column for key, column in value.items()}
            else:
                constants[name] = value
        for key, column in data.kept.items():
            if np.ma.is_masked(column):
                arrays[_NULLS, key] = np.ma.getmaskarray(column)
        plain = [
            np.ascontiguousarray(a.astype(str) if a.dtype.kind in "OT" else a)
            for a in arrays.values()
        ]
        columns = [[*key, a.dtype.str, a.shape[1:]] for key, a in zip(arrays, plain, strict=True)]
        return {"constants": constants, "columns": columns}, plain

    def put_together(self, layout: Json, arrays: list[np.ndarray]) -> Data:
        values: Json = {name: _as_tuples(value) for name, value in layout["constants"].items()}
        for (name, key, *_), column in zip(layout["columns"], arrays, strict=True):
            values[name] = column if key is None else {**values.get(name, {}), key: column}
        for key, nulls in values.pop(_NULLS, {}).items():
            values["kept"][key] = np.ma.array(values["kept"][key], mask=nulls)
        file, row = values["origins"]["file"], values["origins"]["row"]
        is_used = np.bincount(file) > 0
        paths = tuple(compress(self.paths, is_used))
        values["origins"] = Origins(paths, (np.cumsum(is_used, dtype=np.int32) - 1)[file], row)
        return self.kind(**values | self._with_offsets(offsets_of, values))

    def _with_offsets(self, change: Callable[[np.ndarray], np.ndarray], values: Json) -> Json:
        """The changed offsets. They are stored as counts, which join end to end."""

        def changed(value: Any) -> Any:
            return (
                {k: change(v) for k, v in value.items()}
                if isinstance(value, dict)
                else change(value)
            )

        return {name: changed(values[name]) for name in self._offset_fields if name in values}

    @cached_property
    def _offset_fields(self) -> list[str]:
        return [f.name for f in fields(self.kind) if f.metadata == OFFSETS]  # type: ignore[arg-type]

    @cached_property
    def _places(self) -> dict[str, int]:
        return {path: index for index, path in enumerate(self.paths)}


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value


@dataclass(frozen=True)
class PageFile:
    """One scratch file, whose pages have one layout."""

    layout: Json
    handle: IO[bytes]
    index: np.ndarray

    @property
    def size(self) -> int:
        """The bytes in all its pages."""
        return int(self.index[:, LENGTHS:].sum(axis=0) @ self._bytes_in_a_row())

    def _bytes_in_a_row(self) -> list[int]:
        return [
            np.dtype(kind).itemsize * math.prod(shape) for *_, kind, shape in self.layout["columns"]
        ]

    def read(self, pages: np.ndarray) -> list[np.ndarray]:
        """The arrays of these pages, read straight into their places."""
        lengths = self.index[pages, LENGTHS:]
        arrays = [
            np.empty((total, *shape), dtype)
            for total, (*_, dtype, shape) in zip(
                lengths.sum(0), self.layout["columns"], strict=True
            )
        ]
        views = [a.reshape(-1).view(np.uint8).data for a in arrays]
        sizes = lengths * self._bytes_in_a_row()
        stops = np.cumsum(sizes, axis=0)
        for offset, begins, ends in zip(
            self.index[pages, OFFSET].tolist(),
            (stops - sizes).tolist(),
            stops.tolist(),
            strict=True,
        ):
            parts = [view[begin:end] for view, begin, end in zip(views, begins, ends, strict=True)]
            if os.preadv(self.handle.fileno(), parts, offset) != sum(ends) - sum(begins):
                raise OSError(f"the scratch file {self.handle.name} was cut short")
        return arrays

    def description(self) -> Json:
        """What another process needs to open it. The index goes at the end of the file."""
        start = self.handle.seek(0, os.SEEK_END)
        np.save(self.handle, self.index)
        self.handle.flush()
        os.fsync(self.handle.fileno())
        return {"layout": self.layout, "path": self.handle.name, "index_start": start}

    @classmethod
    def from_description(cls, given: Json) -> Self:
        if not Path(given["path"]).exists():
            raise InputError(
                f"{given['path']}, which another process wrote, is not here; --out and --scratch "
                "must be on a file system that all hosts share"
            )
        file = Path(given["path"]).open("rb")  # noqa: SIM115
        file.seek(given["index_start"])
        return cls(given["layout"], file, np.load(file))


class PageWriter(Generic[Data]):
    """Cuts the rows of each source into pages, whatever the size of the blocks they come in."""

    def __init__(self, scratch: Scratch[Data]) -> None:
        self._scratch = scratch
        self._open: dict[str, tuple[IO[bytes], array]] = {}
        self._left_over: list[Data] = []
        self._written = 0

    def add(self, source: int, block: Data) -> None:
        missing = -sum(map(len, self._left_over)) % PAGE_ROWS
        if missing:
            self._left_over.append(block[:missing])
            if len(block) < missing:
                return
            self.end(source)
        whole = len(block) - (len(block) - missing) % PAGE_ROWS
        for start in range(missing, whole, PAGE_ROWS):
            self._write(source, block[start : start + PAGE_ROWS])
        self._left_over = [block[whole:]] if whole < len(block) else []

    def end(self, source: int) -> None:
        """Write the rows that are left over as a page."""
        if self._left_over:
            self._write(source, self._scratch.kind.concatenate(self._left_over))
        self._left_over = []

    def files(self) -> list[PageFile]:
        files = []
        for text, (file, index) in self._open.items():
            file.flush()
            layout = json.loads(text)
            width = LENGTHS + len(layout["columns"])
            files.append(PageFile(layout, file, np.array(index).reshape(-1, width)))
        return files

    def _write(self, source: int, page: Data) -> None:
        layout, arrays = self._scratch.taken_apart(page)
        text = json.dumps(layout)
        if text not in self._open:
            self._open[text] = self._scratch.new_file(), array("q")
        file, index = self._open[text]
        index.extend([source, self._written, len(page), file.tell(), *map(len, arrays)])
        file.write(b"".join(a.view(np.uint8).data for a in arrays))
        self._written += 1
