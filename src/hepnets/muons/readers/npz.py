"""The raw `.npz` format: `variables` (tracks, 87) and, if there is truth, `parameters`."""

import shutil
import tempfile
import zipfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from hepnets.core.files import PathLike
from hepnets.data.blocks import aligned_blocks
from hepnets.data.npz import Member, array_names
from hepnets.errors import InputError, unknown_name
from hepnets.muons.readers.variables import (
    EXTRA_NAMES,
    HIT_NAMES,
    TRUTH_NAMES,
    VARIABLE_NAMES,
    WORDS_NAME,
    UncheckedTracks,
    extras_of,
    variables_of,
)
from hepnets.muons.tracks import FIELDS, SLOTS, Tracks, check_size

NAME = "raw muon tracks"
_STORED = "<f4"
_COLUMN_NAMES = {"variables": VARIABLE_NAMES, "parameters": TRUTH_NAMES}


def recognises(path: PathLike) -> bool:
    with zipfile.ZipFile(path) as archive:
        return "variables" in array_names(archive)


def check_fits_memory(path: PathLike) -> None:
    with _members(path, ()) as members:
        check_size(path, members["variables"].shape[0], least=0)


def blocks(path: PathLike, keep: Sequence[str] = ()) -> Iterator[UncheckedTracks]:
    """The file's rows. `keep` names other arrays to copy, or variables such as `Zone`."""
    with _members(path, keep) as members:
        for arrays in aligned_blocks(path, {name: m.stored() for name, m in members.items()}):
            with np.errstate(over="ignore"):  # an infinity is then named as a bad cell
                floats = {
                    name: arrays[name].astype(np.float32, copy=False)
                    for name in _COLUMN_NAMES.keys() & arrays
                }
            columns = arrays | {
                name: column
                for array, values in floats.items()
                for name, column in zip(_COLUMN_NAMES[array], values.T, strict=True)
                if name not in arrays
            }
            kept = {name: columns[name].copy() for name in keep}
            fields, road = np.hsplit(floats["variables"], [len(HIT_NAMES)])
            fields = fields.reshape(-1, len(FIELDS), len(SLOTS))
            extras = {name: arrays[name] for name in _extra_names(arrays)}
            yield UncheckedTracks(fields, road, floats.get("parameters"), kept, extras=extras)


def write(parts: Iterable[Tracks], rows: int, path: Path) -> None:
    """Write `rows` tracks, holding one part at a time."""
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        ExitStack() as files,
    ):
        waiting: dict[str, IO[bytes]] = {}  # an archive takes one array at a time
        with _new_array(archive, "variables", _STORED, (rows, len(VARIABLE_NAMES))) as stream:
            for part in parts:
                stream.write(variables_of(part).astype(_STORED, copy=False).tobytes())
                others = extras_of(part)
                if part.truth is not None:
                    others["parameters"] = part.truth.astype(_STORED)
                for name, values in others.items():
                    if name not in waiting:
                        waiting[name] = files.enter_context(tempfile.TemporaryFile(dir=path.parent))
                    waiting[name].write(values.tobytes())
        for name, file in waiting.items():
            file.seek(0)
            last = others[name]
            with _new_array(archive, name, last.dtype.str, (rows, *last.shape[1:])) as stream:
                shutil.copyfileobj(file, stream)


def _extra_names(names: Collection[str]) -> list[str]:
    return [name for name in EXTRA_NAMES if name in names and WORDS_NAME in names]


def _new_array(archive: zipfile.ZipFile, name: str, dtype: str, shape: tuple) -> IO[bytes]:
    stream = archive.open(f"{name}.npy", "w", force_zip64=True)
    npy.write_array_header_1_0(stream, {"descr": dtype, "fortran_order": False, "shape": shape})
    return stream


@contextmanager
def _members(path: PathLike, keep: Sequence[str]) -> Iterator[dict[str, Member]]:
    """The arrays to read, with their shapes checked."""
    with zipfile.ZipFile(path) as archive, ExitStack() as streams:
        names = array_names(archive)
        if "variables" not in names:
            raise InputError(f"{path}: no array 'variables' (it has: {', '.join(names[:10])})")
        members = {
            name: Member(streams.enter_context(archive.open(f"{name}.npy")))
            for name in dict.fromkeys([*_COLUMN_NAMES, *_extra_names(names), *keep])
            if name in names
        }
        for name, columns in _COLUMN_NAMES.items():
            if member := members.get(name):
                is_shaped = member.shape[0] == 0 or member.shape[1:] == (len(columns),)
                if not is_shaped or member.dtype.kind not in "fiu":
                    raise InputError(
                        f"{path}: {name!r} is {member.dtype} of shape {member.shape}; "
                        f"expected numbers, (tracks, {len(columns)})"
                    )
                names += columns
        rows = members["variables"].shape[0]
        if "parameters" in members and members["parameters"].shape[0] != rows:
            raise InputError(f"{path}: 'parameters' and 'variables' differ in length")
        for name in _extra_names(names):
            if members[name].shape != (rows,) or members[name].dtype.kind not in "bfiu":
                raise InputError(f"{path}: {name!r} does not hold one number for each track")
        for name in keep:
            if name not in names:
                raise InputError(f"{path}: {unknown_name('column', name, names)}")
            member = members.get(name)
            if member and (member.shape != (rows,) or member.dtype.hasobject):
                raise InputError(f"{path}: {name!r} does not hold one plain value for each track")
        yield members
