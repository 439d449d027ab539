"""The raw `.npz` format: `variables` (tracks, 87) and, if there is truth, `parameters`."""

import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from hepnets.errors import InputError, unknown_name
from hepnets.files import PathLike
from hepnets.muons.layout import (
    BLOCK_TRACKS,
    TRUTH_NAMES,
    VARIABLE_NAMES,
    Block,
    check_size,
    variables_of,
)
from hepnets.muons.tracks import Tracks

NAME = "raw muon tracks"
_STORED = "<f4"


def recognises(path: PathLike) -> bool:
    with zipfile.ZipFile(path) as archive:
        return "variables.npy" in archive.namelist()


def blocks(path: PathLike) -> Iterator[Block]:
    with zipfile.ZipFile(path) as archive:
        rows = _checked_rows(path, archive, "variables", len(VARIABLE_NAMES))
        parameters: Iterable[np.ndarray | None] = repeat(None)
        if "parameters.npy" in archive.namelist():
            if _checked_rows(path, archive, "parameters", len(TRUTH_NAMES)) != rows:
                raise InputError(f"{path}: 'parameters' and 'variables' differ in length")
            parameters = _row_blocks(archive, "parameters")
        yield from map(Block, _row_blocks(archive, "variables"), parameters)


def kept(path: PathLike, wanted: Sequence[str]) -> dict[str, np.ndarray]:
    """The file's further arrays, or its columns under the names that the table gives them."""
    with zipfile.ZipFile(path) as archive, np.load(path) as arrays:
        rows = _checked_rows(path, archive, "variables", len(VARIABLE_NAMES))
        places = {
            name: (array, column)
            for array, names in (("variables", VARIABLE_NAMES), ("parameters", TRUTH_NAMES))
            for column, name in enumerate(names)
            if array in arrays
        }
        columns = {}
        for name in wanted:
            if name in arrays:
                columns[name] = arrays[name]
            elif name in places:
                array, column = places[name]
                parts = [part[:, column].copy() for part in _row_blocks(archive, array)]
                columns[name] = np.concatenate(parts)
            else:
                raise InputError(f"{path}: {unknown_name('column', name, [*arrays, *places])}")
            if columns[name].shape != (rows,):
                raise InputError(f"{path}: {name!r} does not hold one value for each track")
        return columns


def write(parts: Iterable[Tracks], rows: int, path: Path) -> None:
    """Write `rows` tracks, holding one part at a time."""
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        tempfile.TemporaryFile(dir=path.parent) as truth,  # an archive takes one array at a time
    ):
        with _new_array(archive, "variables", (rows, len(VARIABLE_NAMES))) as stream:
            for part in parts:
                stream.write(variables_of(part).astype(_STORED, copy=False).tobytes())
                if part.truth is not None:
                    truth.write(part.truth.astype(_STORED).tobytes())
        if truth.tell():
            truth.seek(0)
            with _new_array(archive, "parameters", (rows, len(TRUTH_NAMES))) as stream:
                shutil.copyfileobj(truth, stream)


def _new_array(archive: zipfile.ZipFile, name: str, shape: tuple[int, int]) -> IO[bytes]:
    stream = archive.open(f"{name}.npy", "w", force_zip64=True)
    npy.write_array_header_1_0(stream, {"descr": _STORED, "fortran_order": False, "shape": shape})
    return stream


def _header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    first_version = npy.read_magic(stream) == (1, 0)
    return (npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0)(stream)


def _checked_rows(path: PathLike, archive: zipfile.ZipFile, name: str, columns: int) -> int:
    if f"{name}.npy" not in archive.namelist():
        found = ", ".join(Path(entry).stem for entry in archive.namelist()[:10])
        raise InputError(f"{path}: no array {name!r} (it has: {found})")
    with archive.open(f"{name}.npy") as stream:
        shape, _, dtype = _header(stream)
    if shape[1:] != (columns,) or dtype.kind not in "fiu":
        raise InputError(
            f"{path}: {name!r} is {dtype} of shape {shape}; expected numbers, (tracks, {columns})"
        )
    check_size(path, shape[0])
    return shape[0]


def _row_blocks(archive: zipfile.ZipFile, name: str) -> Iterator[np.ndarray]:
    """An array's rows as float32, decompressed as they are needed."""
    with archive.open(f"{name}.npy") as stream:
        (rows, columns), by_columns, dtype = _header(stream)
        # An array saved column by column has no whole row before its end.
        step = rows if by_columns else BLOCK_TRACKS
        for start in range(0, rows, step):
            size = min(step, rows - start)
            values = np.frombuffer(stream.read(size * columns * dtype.itemsize), dtype)
            part = values.reshape((size, columns), order="F" if by_columns else "C")
            for first in range(0, size, BLOCK_TRACKS):
                with np.errstate(over="ignore"):  # an infinity is then named as a bad cell
                    block = part[first : first + BLOCK_TRACKS].astype(np.float32, copy=False)
                yield block
