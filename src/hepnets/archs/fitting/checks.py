"""Checks of the data that `fit` and `evaluate` get: arrays at once, and batches as they come."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import keras
import numpy as np

from hepnets.archs import losses
from hepnets.archs.fitting.feeds import Feed, numbers, require_finite
from hepnets.archs.model import ArchModel
from hepnets.data.rows import Rows
from hepnets.errors import InputError
from hepnets.runtime.filled_batches import FilledWeights
from hepnets.training.inference import filled
from hepnets.training.streams import Mapped


@dataclass(frozen=True)
class CheckedArrays:
    """Inputs, labels and any sample weights, of which `rows` are in use."""

    feed: Feed
    labels: np.ndarray
    weights: np.ndarray | None
    rows: range

    def batch(self, rows: Rows) -> tuple:
        weights = () if self.weights is None else (self.weights[rows].astype(np.float32),)
        return self.feed.batch(rows), self.labels[rows].astype(np.float32), *weights

    def filled_batch(self, rows: np.ndarray, size: int) -> tuple:
        x, y, *weights = self.batch(rows)
        if len(rows) < size:
            x, y = filled(x, size, self.feed.filler), filled(y, size)
        return x, y, FilledWeights.of(weights[0] if weights else None, len(rows), size)

    def split(self, fraction: float) -> tuple["CheckedArrays", "CheckedArrays"]:
        """The first rows and the last `fraction` of them, as Keras divides."""
        first = math.floor(len(self.rows) * (1 - fraction))
        if not 0 < first < len(self.rows):
            raise InputError(
                f"validation_split={fraction} of {len(self.rows)} rows leaves a part empty"
            )
        return replace(self, rows=self.rows[:first]), replace(self, rows=self.rows[first:])

    def weighted_by_class(self, class_weight: Mapping[int, float] | None) -> "CheckedArrays":
        if not class_weight:
            return self
        labels = self.labels.reshape(len(self.labels), -1)
        classes = labels.argmax(axis=1) if labels.shape[1] > 1 else labels[:, 0].round()
        weights = np.ones(len(labels)) if self.weights is None else self.weights.astype(float)
        for number, weight in class_weight.items():
            weights[classes == number] *= weight
        return replace(self, weights=weights)


@dataclass(frozen=True)
class Checker:
    """Checks data against one model."""

    feed: Callable[[Any], Feed]
    model: ArchModel
    class_weight: Mapping[int, float] | None = None

    def __post_init__(self) -> None:
        classes = range(max(2, self.model.output_shape[-1]))
        for number, weight in (self.class_weight or {}).items():
            if number not in classes or not math.isfinite(weight):
                raise InputError(
                    f"class_weight has {number!r}: {weight}; expected finite weights for class "
                    f"numbers from 0 to {classes[-1]}"
                )

    def arrays(self, x: Any, y: Any = None, sample_weight: Any = None) -> CheckedArrays:
        """Check arrays. Class weights are left to the caller, as validation rows take none."""
        if y is None:
            raise InputError("labels are missing: give y beside x")
        feed, labels = self.feed(x), numbers(y, "y")
        weights = None if sample_weight is None else numbers(sample_weight, "sample_weight")
        if feed.count == 0:
            raise InputError("x has no rows")
        for name, values in (("y", labels), ("sample_weight", weights)):
            if values is not None and len(values) != feed.count:
                raise InputError(f"{name} has {len(values)} rows, but x has {feed.count}")
            if values is not None:
                require_finite(values, name)
        if weights is not None and weights.size != feed.count:
            raise InputError(f"sample_weight has shape {weights.shape}; expected one value a row")
        losses.check_label_values(self.model.loss_name(), labels, self.model.output_shape[-1], "y")
        flat_weights = None if weights is None else weights.ravel()
        return CheckedArrays(feed, labels, flat_weights, range(feed.count))

    def stream(self, batches: Any) -> Any:
        """The same batches, each checked. Other libraries' data sets go to Keras as they are."""
        if isinstance(batches, keras.utils.PyDataset):
            return _CheckedDataset(batches, self._batch)
        if isinstance(batches, Iterator):
            return (self._batch(index, batch) for index, batch in enumerate(batches))
        return batches

    def packed(self, data: Any, what: str) -> CheckedArrays:
        """Check (x, y) or (x, y, sample_weight), which errors call `what`."""
        with _named(what):
            if not isinstance(data, tuple | list) or len(data) not in (2, 3):
                raise InputError("expected (x, y) or (x, y, sample_weight)")
            return self.arrays(*data)

    def _batch(self, index: int, batch: Any) -> tuple:
        checked = self.packed(batch, f"batch {index}")
        return checked.weighted_by_class(self.class_weight).batch(slice(None))


def is_stream(data: Any) -> bool:
    """Whether `data` comes in batches already."""
    is_foreign = any(kind.__name__ in ("DatasetV2", "DataLoader") for kind in type(data).__mro__)
    return is_foreign or isinstance(data, Iterator | keras.utils.PyDataset | Mapped)


def map_inputs(batches: Any, function: Callable[[Any], Any], steps: int | None) -> list[Any]:
    """Apply a function to the inputs of each batch, which may have labels beside them or not."""
    results = []
    for index, batch in enumerate(itertools.islice(batches, steps)):
        with _named(f"batch {index}"):
            results.append(function(batch[0] if isinstance(batch, tuple) else batch))
    return results


@contextmanager
def _named(what: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{what}: {error}") from None


class _CheckedDataset(keras.utils.PyDataset):
    def __init__(self, inner: keras.utils.PyDataset, check: Callable[[int, Any], tuple]) -> None:
        super().__init__(inner.workers, inner.use_multiprocessing, inner.max_queue_size)
        self._inner, self._check = inner, check

    @property
    def num_batches(self) -> int | None:
        return self._inner.num_batches

    def __getitem__(self, index: int) -> tuple:
        return self._check(index, self._inner[index])

    def on_epoch_begin(self) -> None:
        self._inner.on_epoch_begin()

    def on_epoch_end(self) -> None:
        self._inner.on_epoch_end()
