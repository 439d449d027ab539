"""The integer words at the ports of a circuit, and what a physics task says about them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np

from hepnets.data.rows import Columns
from hepnets.training.protocols import Inputs


@dataclass(frozen=True)
class Word:
    """One port. Every pattern of its bits is a legal value; signed ones are two's complement."""

    name: str
    bits: int
    signed: bool
    meaning: str

    @property
    def lowest(self) -> int:
        return -(2 ** (self.bits - 1)) if self.signed else 0

    @property
    def highest(self) -> int:
        return self.lowest + 2**self.bits - 1


class Ports(Protocol):
    """Between a task's rows and a circuit's words. Each is a dataclass of plain values."""

    @property
    def takes(self) -> Inputs:
        """What `encode` needs of the rows."""

    @property
    def inputs(self) -> Sequence[Word]: ...

    @property
    def outputs(self) -> Sequence[Word]: ...

    @property
    def quality_name(self) -> str: ...

    def fitted_to(self, train: Any, taught: Columns) -> Self:
        """With what only the training rows and the teacher's predictions for them can tell."""

    def encode(self, data: Any) -> np.ndarray:
        """(rows, inputs) int16."""

    def decode(self, words: np.ndarray) -> Columns:
        """The task's usual columns, and the output words (rows, outputs) that they come from."""

    def targets(self, data: Any, taught: Columns) -> tuple[np.ndarray, np.ndarray]:
        """The targets (rows, k) and weights (rows,) of a student whose teacher gave `taught`."""

    def quality(self, data: Any, columns: Columns) -> float:
        """The one figure that is plotted against the size of the circuit."""


def limits(words: Sequence[Word]) -> tuple[np.ndarray, np.ndarray]:
    return np.array([word.lowest for word in words]), np.array([word.highest for word in words])


def digitised(values: np.ndarray, words: Sequence[Word]) -> np.ndarray:
    """The nearest values (rows, words) that the words can hold."""
    lowest, highest = np.array(limits(words), np.float32)
    return np.rint(values).clip(lowest, highest).astype(np.int16)


def stimuli(words: Sequence[Word], real: np.ndarray, count: int) -> np.ndarray:
    """(count, words): `real` rows, then equally many of three kinds that data seldom reach.

    These are corners of the input range, random words, and real rows with a few words in a corner.
    """
    random = np.random.default_rng(0)
    lowest, highest = limits(words)
    shape = (-(-(count - len(real)) // 3), len(words))
    corners = np.where(random.random(shape) < 0.5, lowest, highest)
    corners[:2] = lowest, highest
    anywhere = random.integers(lowest, highest, shape, endpoint=True)
    damaged = np.where(random.random(shape) < 0.1, corners, random.choice(real, shape[0]))
    return np.vstack([real, corners, anywhere, damaged])[:count].astype(np.int16)
