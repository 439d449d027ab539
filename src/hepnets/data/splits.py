"""The division of rows into training, validation and test sets."""

import hashlib
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from hepnets.core.files import PathLike, open_binary, reading
from hepnets.data.rows import Dataset
from hepnets.errors import InputError

Part = TypeVar("Part")

DEFAULT_FRACTION = 0.1
_HASHED_BYTES = 1 << 22  # at a time; from a URL, each piece is a request


class Split(NamedTuple, Generic[Part]):
    train: Part
    validation: Part
    test: Part


@dataclass(frozen=True)
class Shares:
    """The fractions of the rows that are held out, and the seed that chooses them."""

    validation: float = DEFAULT_FRACTION
    test: float = DEFAULT_FRACTION
    seed: int = 0

    def __post_init__(self) -> None:
        if not (self.validation > 0 and self.test >= 0 and self.validation + self.test < 1):
            raise InputError(
                f"the validation and test fractions ({self.validation} and {self.test}) must be "
                "positive and leave something to train on"
            )

    def rows(self, block: Dataset, file_fingerprint: str) -> Split[np.ndarray]:
        """Place each row by a hash of its group, or else of its file's content and its number.

        A row's place therefore depends on no other row or file. `block` comes from one file.
        """
        if block.groups is None:
            keys = np.uint64(int(file_fingerprint[:16], 16)) + block.origins.row.astype(np.uint64)
        else:
            keys = block.groups.astype(np.uint64)
        place = scramble(scramble(keys) + np.uint64(self.seed)) / 2.0**64
        held_out = self.test + self.validation
        return Split(
            train=np.flatnonzero(place >= held_out),
            validation=np.flatnonzero((place >= self.test) & (place < held_out)),
            test=np.flatnonzero(place < self.test),
        )


def fingerprint(path: PathLike) -> str:
    """The SHA-256 of a file's content, in hexadecimal."""
    digest = hashlib.sha256()
    with reading(path, "data"), open_binary(path) as file:
        while piece := file.read(_HASHED_BYTES):
            digest.update(piece)
    return digest.hexdigest()


def content_keys(numbers: np.ndarray) -> np.ndarray:
    """Negative integers, unlike event numbers, which are equal where the `numbers` are."""
    return ~(scramble(numbers.astype(np.uint64)) >> np.uint64(1)).astype(np.int64)


def scramble(keys: np.ndarray) -> np.ndarray:
    """SplitMix64: neighbouring integers give unrelated ones."""
    keys = keys + np.uint64(0x9E3779B97F4A7C15)
    keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return keys ^ (keys >> np.uint64(31))
