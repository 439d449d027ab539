"""The arguments of `fit`, turned into checked batches for Keras."""

import inspect
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import keras

from hepnets.archs.fitting.batches import array_batches, stream_batches
from hepnets.archs.fitting.checks import CheckedArrays, Checker, is_stream
from hepnets.errors import InputError, unknown_name
from hepnets.training.divergence import Logs
from hepnets.training.streams import Mapped, Stream

# Keras 2 took these in every method; in Keras 3 they belong to the data set.
_KERAS_2_ONLY = ("max_queue_size", "use_multiprocessing", "workers")
_KERAS_BATCH_SIZE = 32
_BATCHES_TO_JUDGE_BY = 100


def keras_arguments(method: Any, args: tuple, kwargs: dict[str, Any]) -> dict[str, Any]:
    """The arguments given for a Keras method, all by name."""
    names = [name for name in inspect.signature(method).parameters if name != "kwargs"]
    for name in kwargs:
        if name not in (*names, *_KERAS_2_ONLY):
            raise unknown_name(f"argument of {method.__name__}", name, names)
    kept = {name: value for name, value in kwargs.items() if name not in _KERAS_2_ONLY}
    given = dict(**dict(zip(names, args, strict=False)), **kept)
    for name in ("x", "validation_data"):
        if isinstance(given.get(name), Stream):
            raise InputError(
                f"{name} is a stream of jets or tracks; say which arrays to make of them, as in "
                "stream.map(lambda jets: (jets.pad(centred(jets)), jets.labels))"
            )
    return given


def evaluation_data(data: Any, checker: Checker, batch_size: int | None) -> Any:
    """Checked batches, in order, of a stream, of batches, or of (x, y) or (x, y, sample_weight)."""
    if isinstance(data, Mapped):
        data = stream_batches(data, batch_size or _KERAS_BATCH_SIZE)
    if is_stream(data):
        return checker.stream(data)
    if not isinstance(data, CheckedArrays):
        data = checker.packed(data, "validation_data")
    return array_batches(data, checker.model, batch_size or data.feed.batch_size)


@dataclass
class FitPlan:
    """What to pass to `keras.Model.fit`."""

    arguments: dict[str, Any]

    @classmethod
    def of(cls, given: dict[str, Any], feed: Any, model: Any) -> Self:
        rest = dict(given)
        x, y, weights = (rest.pop(name, None) for name in ("x", "y", "sample_weight"))
        validation, fraction = rest.pop("validation_data", None), rest.pop("validation_split", 0)
        batch_size = rest.pop("batch_size", None) or _KERAS_BATCH_SIZE
        validation_size = rest.pop("validation_batch_size", None) or batch_size
        checker = Checker(feed, model, rest.pop("class_weight", None))

        if isinstance(x, Mapped):
            x, rest["shuffle"] = stream_batches(x, batch_size, rest.get("shuffle", True)), False
        if is_stream(x):
            if y is not None or weights is not None or (fraction and validation is None):
                raise InputError("y, sample_weight and validation_split need x to be arrays")
            rest["x"] = checker.stream(x)
            if rest["x"] is x:
                rest["class_weight"] = checker.class_weight
            if not isinstance(x, keras.utils.PyDataset):
                rest["shuffle"] = False
        else:
            train = checker.arrays(x, y, weights)
            if fraction and validation is None:
                train, validation = train.split(fraction)
            train = train.weighted_by_class(checker.class_weight)
            rest["x"] = array_batches(train, model, batch_size, bool(rest.get("shuffle", True)))
            rest["shuffle"] = False
        if validation is not None:
            unweighted = Checker(feed, model)
            rest["validation_data"] = evaluation_data(validation, unweighted, validation_size)
        return cls(rest)

    @property
    def validating(self) -> bool:
        return "validation_data" in self.arguments

    def score(self, model: keras.Model, on_validation: bool, most_steps: int | None = None) -> Logs:
        """Evaluate on this fit's data, leaving any generator as it was."""
        name = "validation_data" if on_validation else "x"
        steps = self.arguments.get("validation_steps" if on_validation else "steps_per_epoch")
        steps = most_steps or steps
        data = self.arguments[name]
        if isinstance(data, Iterator):
            # What is read here stays in memory until the fit has read it too.
            most = min(steps or _BATCHES_TO_JUDGE_BY, _BATCHES_TO_JUDGE_BY)
            seen = list(itertools.islice(data, steps if on_validation else most))
            self.arguments[name] = (batch for batch in itertools.chain(seen, data))
            data, steps = (batch for batch in seen), len(seen)
        return model.evaluate(data, steps=steps, verbose=0, return_dict=True)
