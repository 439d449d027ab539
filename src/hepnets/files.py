"""Reading and writing files so that a failure is named and loses nothing."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hepnets.errors import InputError

PathLike = str | os.PathLike[str]
Json = dict[str, Any]


@contextmanager
def atomic_path(path: PathLike, suffix: str | None = None) -> Iterator[Path]:
    """Yield a scratch path, and move what was written there to `path` if nothing failed.

    The scratch name ends in `suffix` (by default that of `path`), for writers that choose
    their format by it.
    """
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".partial-") as folder:
        scratch = Path(folder) / f"partial{target.suffix if suffix is None else suffix}"
        yield scratch
        scratch.replace(target)


@contextmanager
def reading(path: PathLike, what: str) -> Iterator[None]:
    """Turn whatever a library raises on a missing or damaged file into an error naming it."""
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file")
    if Path(path).stat().st_size == 0:
        raise InputError(f"{path}: the file is empty")
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(f"{path}: cannot be read as {what} ({cause})") from error


def write_json(path: PathLike, content: Json) -> None:
    """Write strict JSON: NumPy values become plain ones, and NaN and infinities null."""
    lenient = json.dumps(content, default=lambda value: value.tolist())
    strict = json.loads(lenient, parse_constant=lambda _: None)
    with atomic_path(path) as scratch:
        scratch.write_text(json.dumps(strict, indent=2) + "\n", encoding="utf-8")


def read_json(path: PathLike) -> Json:
    with reading(path, "JSON"):
        return json.loads(Path(path).read_bytes())
