"""What all architectures share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from hepnets.errors import InputError


class ArchBase(ABC):
    """An architecture, made from dictionaries of hyperparameters and from keywords, which win.

    Hyperparameters can be read as attributes. Any other attribute is that of `model`.
    """

    options: Any
    model: Any

    def __init__(self, *args: Mapping[str, Any], **kwargs: Any) -> None:
        for position, given in enumerate(args):
            if not isinstance(given, Mapping):
                raise InputError(
                    f"positional argument {position} of {type(self).__name__} must be a dict of "
                    f"hyperparameters, not {type(given).__name__}"
                )
        self._construct([*args, kwargs])

    @abstractmethod
    def _construct(self, given: list[Mapping[str, Any]]) -> None:
        """Set `options` and `model`. Later entries of `given` override earlier ones."""

    @abstractmethod
    def fit(self, *args: Any, **kwargs: Any) -> Any:
        """Train on inputs and labels, and return what the model's own `fit` returns."""

    @abstractmethod
    def predict(self, X_test: Any, *, logits: bool = False) -> np.ndarray:
        """The output for each row, or with `logits` what enters the last activation."""

    def __getattr__(self, name: str) -> Any:
        # Special names must not reach the model, or pickle and copy would act on it instead.
        if not name.startswith("__") and "model" in vars(self):
            if name in (option.name for option in fields(self.options)):
                return getattr(self.options, name)
            if hasattr(self.model, name):
                return getattr(self.model, name)
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
