"""Samples kept as numbered files of `X` and `y`, which are downloaded when first needed."""

import warnings
from collections.abc import Iterable, Iterator
from numbers import Real
from pathlib import Path

import numpy as np

from hepnets.core.files import PathLike, reading
from hepnets.errors import InputError

CACHE_DIR = "~/.energyflow"
# A line for each file: its name, its SHA-256 and its address.
REGISTRY = Path(__file__).with_name("registry.txt")


def first_rows(
    names: Iterable[str], num_data: int, cache_dir: PathLike
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """`X` and `y` of one file after another, up to `num_data` rows in all; −1 is no limit."""
    if not isinstance(num_data, Real) or num_data % 1 or (num_data < 1 and num_data != -1):
        raise InputError(f"num_data must be a positive whole number or -1, not {num_data!r}")
    rows = 0
    for name in names:
        path = _fetch(name, cache_dir)
        wanted = slice(None if num_data == -1 else int(num_data) - rows)
        with reading(path, "a data set"), np.load(path, allow_pickle=False) as file:
            X, y = file["X"][wanted], file["y"][wanted]
        yield X, y
        rows += len(y)
        if rows == num_data:
            return
    if num_data != -1:
        warnings.warn(f"num_data is {num_data}, but the sample has {rows} jets", stacklevel=3)


def _fetch(name: str, cache_dir: PathLike) -> str:
    """The path of a file in the cache, downloaded first if it is absent or fails its checksum."""
    import pooch  # with requests, slow to import

    folder = Path(cache_dir).expanduser() / "datasets"
    cache = pooch.Pooch(folder, base_url="")
    cache.load_registry(REGISTRY)
    try:
        return cache.fetch(name)
    except (OSError, ValueError) as error:  # the network's, the disk's or the checksum's
        raise InputError(
            f"cannot download {name} to {folder} ({error}); copy it there from "
            f"{cache.get_url(name)}, or give another cache_dir"
        ) from error
