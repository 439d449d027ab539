"""The division of rows into training, validation and test sets."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hepnets.errors import InputError
from hepnets.files import PathLike
from hepnets.training.protocols import Dataset

DEFAULT_FRACTION = 0.1


class Split(NamedTuple):
    """Row indices, ascending."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray


def fingerprint(path: PathLike) -> str:
    """The SHA-256 of a file's content, in hexadecimal."""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def split_rows(
    data: Dataset,
    fingerprints: Sequence[str],
    seed: int = 0,
    validation: float = DEFAULT_FRACTION,
    test: float = DEFAULT_FRACTION,
) -> Split:
    """Place each row by a hash of its group, or else of its file's content and its row number.

    A row's place therefore depends neither on the order of the files nor on the other rows.
    `fingerprints` has one entry for each of `data.origins.paths`.
    """
    if not (validation > 0 and test >= 0 and validation + test < 1):
        raise InputError(
            f"the validation and test fractions ({validation} and {test}) must be positive "
            "and leave something to train on"
        )
    if data.groups is None:
        file_keys = np.array([int(digest[:16], 16) for digest in fingerprints], np.uint64)
        keys = file_keys[data.origins.file] + data.origins.row.astype(np.uint64)
    else:
        keys = data.groups.astype(np.uint64)
    place = _scramble(_scramble(keys) + np.uint64(seed)) / 2.0**64
    split = Split(
        train=np.flatnonzero(place >= test + validation),
        validation=np.flatnonzero((place >= test) & (place < test + validation)),
        test=np.flatnonzero(place < test),
    )
    for name, rows in split._asdict().items():
        if len(rows) == 0 and (name != "test" or test > 0):
            groups = "" if data.groups is None else f" in {len(np.unique(keys))} groups"
            raise InputError(f"{len(data)} rows{groups} are too few: the {name} set is empty")
    return split


def _scramble(keys: np.ndarray) -> np.ndarray:
    """SplitMix64: neighbouring integers give unrelated ones."""
    keys = keys + np.uint64(0x9E3779B97F4A7C15)
    keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return keys ^ (keys >> np.uint64(31))
