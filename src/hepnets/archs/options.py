"""Hyperparameters: their defaults, their former names and their checks."""

import inspect
import numbers
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import MISSING, dataclass, field, fields
from typing import Any, ClassVar, Self

import keras
import numpy as np

from hepnets.core.files import PathLike
from hepnets.errors import InputError, check_choice, unknown_name
from hepnets.layers.dense import DenseGroup


@dataclass(kw_only=True)
class CallbackOptions:
    """Read at each `fit`, so they may be changed on a model that exists."""

    filepath: PathLike | None = None
    save_while_training: bool = True
    save_weights_only: bool = False
    modelcheck_opts: dict[str, Any] = field(default_factory=dict)
    patience: int | None = None
    earlystop_opts: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.modelcheck_opts = {"save_best_only": True, "verbose": 1, **self.modelcheck_opts}
        self.earlystop_opts = {"restore_best_weights": True, "verbose": 1, **self.earlystop_opts}
        _check_keywords("modelcheck_opts", self.modelcheck_opts, keras.callbacks.ModelCheckpoint)
        _check_keywords("earlystop_opts", self.earlystop_opts, keras.callbacks.EarlyStopping)


CALLBACK_OPTIONS = tuple(option.name for option in fields(CallbackOptions))


@dataclass(kw_only=True)
class NetworkOptions(CallbackOptions):
    """The hyperparameters of every neural architecture."""

    other_names: ClassVar[Mapping[str, str]] = {}

    loss: Any = "categorical_crossentropy"
    optimizer: Any = "adam"
    metrics: Any = field(default_factory=lambda: ["accuracy"])
    compile_opts: dict[str, Any] = field(default_factory=dict)
    output_dim: int = 2
    output_act: Any = "softmax"
    name_layers: bool = True
    compile: bool = True
    summary: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        metrics = [self.metrics] if isinstance(self.metrics, str) else self.metrics
        named = {"loss": self.loss, "optimizer": self.optimizer, "metrics": metrics}
        self.compile_opts = {**named, **self.compile_opts}
        _check_keywords("compile_opts", self.compile_opts, keras.Model.compile)
        self.output_dim = positive_int("output_dim", self.output_dim)

    @classmethod
    def parse(cls, given: Iterable[Mapping[str, Any]]) -> Self:
        """Merge dictionaries, the later over the earlier, and refuse names that mean nothing."""
        known = {option.name: option for option in fields(cls)}
        merged: dict[str, Any] = {}
        for mapping in given:
            for name, value in mapping.items():
                current = cls.other_names.get(name, name)
                if current not in known:
                    raise unknown_name("hyperparameter", name, known)
                if current != name and current in mapping:
                    raise InputError(f"{name!r} is another name for {current!r}: give only one")
                merged[current] = value
        for name, option in known.items():
            if name not in merged and option.default is option.default_factory is MISSING:
                raise InputError(f"the hyperparameter {name!r} is required")
        return cls(**merged)

    def name(self, layer_name: str) -> str | None:
        """The name that a layer gets; None lets Keras choose a unique one."""
        return layer_name if self.name_layers else None

    def per_layer(self, name: str, depth: int) -> list[Any]:
        """One value of the hyperparameter `name` for each of `depth` layers."""
        values = as_list(getattr(self, name))
        if len(values) == 1:
            return [_for_one_layer(values[0]) for _ in range(depth)]
        if len(values) < depth:
            raise InputError(
                f"{name} has {len(values)} entries for {depth} layers; "
                "give one value for all of them, or one for each"
            )
        if len(values) > depth:
            surplus = f"{name} has {len(values)} entries for {depth} layers; the rest are ignored"
            warnings.warn(surplus, stacklevel=2)
        return values[:depth]

    def dense_groups(self, sizes: str, **names: str) -> list[DenseGroup]:
        """The groups of one stack. `names` gives the hyperparameter for each DenseGroup field."""
        widths = sizes_of(sizes, getattr(self, sizes))
        columns = {part: self.per_layer(name, len(widths)) for part, name in names.items()}
        if "dropout" in names:
            columns["dropout"] = [rate(names["dropout"], value) for value in columns["dropout"]]
        return [
            DenseGroup(width, **{part: values[index] for part, values in columns.items()})
            for index, width in enumerate(widths)
        ]


def _for_one_layer(value: Any) -> Any:
    """An initialiser repeats its numbers, so layers that shared one would start out equal."""
    is_random = isinstance(value, keras.initializers.Initializer) and hasattr(value, "seed")
    return type(value).from_config(value.get_config()) if is_random else value


def as_list(value: Any) -> list[Any]:
    if isinstance(value, np.ndarray):
        return value.ravel().tolist()
    return list(value) if isinstance(value, list | tuple | range) else [value]


def sizes_of(name: str, value: Any) -> list[int]:
    return [] if value is None else [positive_int(name, size) for size in as_list(value)]


def positive_int(name: str, value: Any) -> int:
    if not isinstance(value, numbers.Real) or not float(value) >= 1 or float(value) % 1:
        raise InputError(f"{name} must be a positive whole number, not {value!r}")
    return int(float(value))


def rate(name: str, value: Any) -> float:
    if not isinstance(value, numbers.Real) or not 0.0 <= float(value) < 1.0:
        raise InputError(f"{name} must be at least 0 and below 1, not {value!r}")
    return float(value)


def _check_keywords(name: str, given: Mapping[str, Any], receiver: Any) -> None:
    accepted = [key for key in inspect.signature(receiver).parameters if key != "self"]
    for key in given:
        check_choice(f"key of {name}", key, accepted)
