"""From the paths, URLs, patterns and folders that a user names to the files that they mean."""

import glob
import os
import re
from pathlib import Path

from hepnets.core.files import Paths, real_name
from hepnets.core.urls import as_url, is_url, matching_urls
from hepnets.errors import InputError

# What Spark, Dask and Arrow leave beside the parts of a data set.
_BOOKKEEPING = ("_SUCCESS", "_metadata", "_common_metadata")


def expand(paths: Paths) -> list[str]:
    """The files in order. A pattern gives its matches, and a Parquet folder its parts.

    A name that matches nothing stays, for its reader to refuse. No file may come twice.
    """
    named_by: dict[str, str] = {}
    files = []
    for path in map(str, [paths] if isinstance(paths, str | os.PathLike) else paths):
        path = as_url(path) if is_url(path) else path
        for file in _files(path):
            if (real := real_name(file)) in named_by:
                by = f", by {named_by[real]} and {path}" if named_by[real] != path else ""
                raise InputError(f"{file} is given twice{by}; give it once")
            named_by[real] = path
            files.append(file)
    return files


def _files(path: str) -> list[str]:
    if is_url(path):
        matches = matching_urls(as_url(path))
        return [url for url in matches if Path(url).name not in _BOOKKEEPING] or [path]
    return list(dict.fromkeys(part for match in _matches(path) for part in _parts(match)))


def _matches(pattern: str) -> list[str]:
    """In alphabetical order. Brackets are part of a name wherever there is such a name."""
    if Path(pattern).exists():
        return [pattern]
    whole = Path(os.path.expanduser(pattern))  # noqa: PTH111 (pathlib's raises for "~x.root")
    folder = next((parent for parent in whole.parents if parent.is_dir()), Path())
    rest = str(whole.relative_to(folder))
    for attempt in dict.fromkeys([rest.replace("[", "[[]"), rest]):
        matches = [folder / name for name in glob.glob(attempt, root_dir=folder, recursive=True)]  # noqa: PTH207
        if whole.name == "**":  # which names the files in each folder as well as the folder
            matches = [match for match in matches if not match.is_dir()]
        if matches := [match for match in matches if match.name not in _BOOKKEEPING]:
            return sorted(map(str, matches))
    return [pattern]


def _parts(path: str) -> list[str]:
    """The files of a Parquet folder, with part-2 before part-10. Any other path is itself."""
    parts = [
        str(file)
        for file in (Path(path).rglob("*") if Path(path).is_dir() else ())
        if file.is_file() and not any(name[0] in "._" for name in file.relative_to(path).parts)
    ]
    if not any(name.lower().endswith((".parquet", ".parq", ".pq")) for name in (path, *parts)):
        return [path]
    return sorted(parts, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(20), name)) or [path]
