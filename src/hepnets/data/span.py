"""The range and mean of values that come a block at a time."""

import math
from dataclasses import dataclass

import numpy as np


@dataclass
class Span:
    """Of the finite values added so far."""

    count: int = 0
    total: float = 0
    least: float = math.inf
    greatest: float = -math.inf

    @property
    def mean(self) -> float:
        return self.total / self.count

    def add(self, values: np.ndarray) -> None:
        if len(finite := values[np.isfinite(values)]):
            self.count += len(finite)
            self.total += finite.sum(dtype=np.float64)
            self.least = min(self.least, finite.min())
            self.greatest = max(self.greatest, finite.max())
