"""Reading and writing files so that a failure is named and loses nothing."""

import errno
import json
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from hepnets.core.urls import as_url, file_system, is_url, without_secrets
from hepnets.errors import InputError

PathLike = str | os.PathLike[str]
Paths = PathLike | Sequence[PathLike]
Json = dict[str, Any]

_READ_AHEAD_BYTES = 1 << 18  # fsspec's megabytes would fetch the columns between the wanted ones


def partial_prefix(name: str) -> str:
    """How the name of a scratch file or folder starts, while `name` is being written."""
    return f".partial-{name[:40]}-"


@contextmanager
def atomic_path(path: PathLike, suffix: str | None = None) -> Iterator[Path]:
    """Yield a scratch path, and move what was written there to `path` if nothing failed.

    The scratch name ends in `suffix` (by default that of `path`), for writers that choose
    their format by it.
    """
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    prefix = partial_prefix(target.name)
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=prefix) as folder:
            scratch = Path(folder) / f"partial{target.suffix if suffix is None else suffix}"
            yield scratch
            if scratch.is_file():
                with scratch.open("r+b") as file:
                    os.fsync(file)  # a network file system reports a full disk only now
            scratch.replace(target)
    except OSError as error:
        if is_disk_full(error):
            raise OSError(error.errno, error.strerror, str(target)) from error
        raise


def is_disk_full(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def check_output(path: PathLike, overwrite: bool) -> None:
    """Refuse, before any work is done, a file that must not or cannot be written."""
    target = Path(path)
    if target.is_dir():
        raise InputError(f"{path} is a folder; expected the name of a file")
    if target.exists() and not overwrite:
        raise InputError(
            f"{path} exists; choose another name, or ask to overwrite it (--overwrite)"
        )
    parent = next(folder for folder in target.absolute().parents if folder.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise InputError(f"cannot write {path}: {parent} is not a folder that you may write to")


def open_binary(path: PathLike) -> IO[bytes]:
    """A local file or a URL, to read and seek in."""
    if not is_url(path):
        return Path(path).open("rb")
    system, name = file_system(as_url(path))
    return system.open(name, "rb", block_size=_READ_AHEAD_BYTES)


def file_size(path: PathLike) -> int:
    if not is_url(path):
        return Path(path).stat().st_size
    system, name = file_system(url := as_url(path))
    try:
        facts = system.info(name)
    except Exception as error:  # each file system has errors of its own
        cause = _first_line(error.__cause__ or error)
        raise InputError(f"{url}: no such file, or no access to it ({cause})") from None
    if facts["type"] == "directory" or facts["size"] is None:
        raise InputError(f"{url}: is no file of a known size; name a folder's files, as in '…/*'")
    return facts["size"]


def real_name(path: PathLike) -> str:
    """The same for all the names of one file, as far as that can be told."""
    return as_url(path) if is_url(path) else os.path.realpath(path)


def require_file(path: PathLike) -> None:
    if not (is_url(path) or Path(path).is_file()):
        if Path(path).is_dir():
            raise InputError(
                f"{path} is a folder; name the files in it, as in '{Path(path) / '*'}'"
            )
        raise InputError(f"{path}: no such file")
    if file_size(path) == 0:
        raise InputError(f"{path}: the file is empty")


@contextmanager
def reading(path: PathLike, what: str) -> Iterator[None]:
    """Turn whatever a library raises on a missing or damaged file into an error naming it."""
    require_file(path)
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"{path}: cannot be read as {what} ({_first_line(error)})") from error


def _first_line(error: BaseException) -> str:
    return without_secrets(str(error)).strip().partition("\n")[0] or type(error).__name__


def strict_json(content: Json) -> Json:
    """As a file would hold it: NumPy values become plain ones, and NaN and infinities None."""
    lenient = json.dumps(content, default=lambda value: value.tolist())
    return json.loads(lenient, parse_constant=lambda _: None)


def write_json(path: PathLike, content: Json) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(json.dumps(strict_json(content), indent=2) + "\n", encoding="utf-8")


def read_json(path: PathLike) -> Json:
    with reading(path, "JSON"):
        return json.loads(Path(path).read_bytes())
