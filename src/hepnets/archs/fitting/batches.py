"""Arrays, and streams of jets or tracks, as the data sets that Keras takes batches from."""

import itertools
import math
import random
from collections.abc import Callable, Iterator
from typing import Any

import keras

from hepnets.archs.fitting.checks import CheckedArrays
from hepnets.archs.model import ArchModel
from hepnets.core.threads import prefetched
from hepnets.errors import InputError
from hepnets.runtime.pooling.shards import local_shards
from hepnets.training.batches import plain_batches
from hepnets.training.streams import Mapped, Stored, stored


class _Dataset(keras.utils.PyDataset):
    """Keras asks for the batches in order, and for batch 0 when it starts a pass."""

    def __init__(
        self, rows: Stored, size: int, shuffle: bool, convert: Callable[[Iterator], Iterator]
    ) -> None:
        super().__init__()
        if size < 1:
            raise InputError(f"batch_size must be positive, not {size}")
        # From Python's generator, which `keras.utils.set_random_seed` sets.
        seed = random.getrandbits(64) if shuffle else None
        self._passes = (convert(plain_batches(rows, size, seed, n)) for n in itertools.count())
        self._count = math.ceil(rows.count / size)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int) -> Any:
        # Not at the start of an epoch: with `steps_per_epoch`, one pass spans several.
        if index == 0:
            self._batches = next(self._passes)
        return next(self._batches)


def stream_batches(data: Mapped, size: int, shuffle: bool = False) -> keras.utils.PyDataset:
    def convert(batches: Iterator) -> Iterator:
        return prefetched(data.arrays(rows[places]) for rows, places in batches)

    return _Dataset(data.stream.stored(), size, shuffle, convert)


def array_batches(
    data: CheckedArrays, model: ArchModel, size: int, shuffle: bool = False
) -> keras.utils.PyDataset:
    """Unlike Keras's own batching of arrays, it makes no converted copy of them all."""

    def convert(batches: Iterator) -> Iterator:
        filled = filled_size(model, len(data.rows), size)
        for _, places in batches:
            rows = data.rows.start + places
            yield data.batch(rows) if filled is None else data.filled_batch(rows, filled)

    numbers: Any = data.rows
    return _Dataset(stored(numbers), size, shuffle, convert)


def filled_size(model: ArchModel, rows: int, batch_size: int) -> int | None:
    """The size to which every batch of these rows is filled, or None to leave them alone."""
    if keras.backend.backend() != "jax":
        return None
    largest, shards = min(rows, batch_size), local_shards()
    size = math.ceil(largest / shards) * shards
    is_uneven = size > largest or rows % largest > 0
    return size if is_uneven and (shards > 1 or model.ignores_filler()) else None
