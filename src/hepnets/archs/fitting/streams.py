"""Streams of jets or tracks, as input to `fit`, `evaluate` and `predict`."""

import itertools
import math
import random
from collections.abc import Iterator
from typing import Any

import keras

from hepnets.core.errors import InputError
from hepnets.core.threads import prefetched
from hepnets.training.streams import Mapped, Stream

KERAS_BATCH_SIZE = 32


def with_streams_in_batches(method: str, given: dict[str, Any]) -> dict[str, Any]:
    """The arguments of a Keras method, with each stream in a form that Keras takes."""
    size = given.get("batch_size") or KERAS_BATCH_SIZE
    changed: dict[str, Any] = {}
    for name in given.keys() & {"x", "validation_data"}:
        data = given[name]
        if isinstance(data, Stream):
            raise InputError(
                f"{name} is a stream of jets or tracks; say which arrays to make of them, as in "
                "stream.map(lambda jets: (jets.pad(centred(jets)), jets.labels))"
            )
        if not isinstance(data, Mapped):
            continue
        if method == "predict":
            changed["x"] = iter(data)
        elif name == "validation_data":
            changed[name] = _Batches(data, given.get("validation_batch_size") or size, False)
        elif method == "fit":
            changed |= {"x": _Batches(data, size, given.get("shuffle", True)), "shuffle": False}
        else:
            changed["x"] = _Batches(data, size, False)
    return given | changed


class _Batches(keras.utils.PyDataset):
    """Keras asks for the batches in order, and for batch 0 when it starts a pass."""

    def __init__(self, data: Mapped, size: int, shuffle: bool) -> None:
        super().__init__()
        if size < 1:
            raise InputError(f"batch_size must be positive, not {size}")
        self._data, self._size = data, size
        # From Python's generator, which `keras.utils.set_random_seed` sets.
        self._seed = random.getrandbits(64) if shuffle else None
        self._passes = itertools.count()
        self._batches: Iterator[Any] = iter(())

    def __len__(self) -> int:
        return math.ceil(self._data.stream.stored().count / self._size)

    def __getitem__(self, index: int) -> Any:
        if index == 0:
            self._batches = prefetched(
                self._data.batches(self._size, self._seed, next(self._passes))
            )
        return next(self._batches)
