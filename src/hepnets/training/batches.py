"""Batches of one shape, so that a training step compiles once."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np


@dataclass(frozen=True)
class Examples:
    """Labelled rows for a network.

    `inputs` maps row indices to the network's input (an array, or a tuple or dict of them), so
    that ragged data are padded one batch at a time. `targets` has the structure of the output.
    """

    count: int
    inputs: Callable[[np.ndarray], Any]
    targets: Any
    weights: np.ndarray | None = None


class EvenBatches(keras.utils.PyDataset):
    """Every row once an epoch, in batches of equal size; filler rows have weight zero.

    The size is a multiple of `parts`, as `batch_size` must be.
    """

    def __init__(
        self, examples: Examples, batch_size: int, shuffle_seed: int | None, parts: int = 1
    ) -> None:
        super().__init__()
        self._examples = examples
        self._count = math.ceil(examples.count / batch_size)
        self._size = parts * math.ceil(examples.count / (self._count * parts))
        self._random = None if shuffle_seed is None else np.random.default_rng(shuffle_seed)
        self._order = np.arange(examples.count)
        weights = np.ones(examples.count) if examples.weights is None else examples.weights
        # Keras averages over filler rows too; this makes the epoch's loss the true mean.
        self._weights = (weights * (self._count * self._size / examples.count)).astype(np.float32)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int) -> tuple[Any, Any, np.ndarray]:
        real = self._order[index * self._size : (index + 1) * self._size]
        rows = np.resize(real, self._size)
        weights = self._weights[rows]
        weights[len(real) :] = 0
        targets = keras.tree.map_structure(lambda column: column[rows], self._examples.targets)
        return self._examples.inputs(rows), targets, weights

    def on_epoch_begin(self) -> None:
        if self._random is not None:
            self._random.shuffle(self._order)
