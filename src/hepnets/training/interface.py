"""What an exported model takes and gives, whatever kind of model it is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from hepnets.core.files import Json
from hepnets.data.rows import Columns

BATCH, SLOTS = "batch", "particles"  # the axes whose size each call may choose
TEST_ROWS = 256


@dataclass(frozen=True)
class Input:
    shape: tuple[int | str, ...]
    description: str = ""
    columns: Sequence[tuple[str, str]] = ()  # the last axis: a name and a unit each
    more: Json = field(default_factory=dict)  # for the metadata

    def to_json(self) -> Json:
        return {
            "shape": list(self.shape),
            "description": self.description,
            "columns": [name for name, _ in self.columns],
            "units": [unit for _, unit in self.columns],
            **self.more,
        }


@dataclass(frozen=True)
class Output:
    description: str = ""
    unit: str = ""


@dataclass(frozen=True)
class Interface:
    """A model as one function, with test inputs and the original's own answers to them."""

    name: str
    inputs: dict[str, Input]
    outputs: dict[str, Output]
    function: Callable[[dict[str, Any]], Sequence[Any]]  # from `inputs` to `outputs`, in order
    examples: Columns
    expected: Columns
