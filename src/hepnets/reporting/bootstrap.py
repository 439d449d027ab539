"""Bootstrap errors for the price of one pass over the rows.

The rows are dealt at random into a few hundred buckets, and whole buckets are resampled. Every
metric is a function of sums, so a replica needs only each bucket's sums. The buckets depend on
the data alone: two models judged on the same rows get the same replicas, and paired differences.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hepnets.core.files import Json
from hepnets.data.splits import scramble

REPLICAS = 400

_BUCKETS = 512
_BLOCK_ROWS = 2**16

# Figures by name, each (1 + replicas,): its value in the sample, then in each replica (or NaN).
Estimates = dict[str, np.ndarray]


@dataclass(frozen=True)
class Bootstrap:
    weights: np.ndarray  # (rows,)
    bucket: np.ndarray  # (rows,) uint16
    draws: np.ndarray  # (1 + replicas, buckets) how often each is taken; row 0 is the sample

    @classmethod
    def of(
        cls,
        rows: int,
        groups: np.ndarray | None = None,
        weights: np.ndarray | None = None,
        replicas: int = REPLICAS,
    ) -> Self:
        """Rows of one event are not independent, so equal `short_groups` share a bucket."""
        events = rows if groups is None else np.count_nonzero(occurs := np.bincount(groups) > 0)
        buckets = min(events, _BUCKETS)
        random = np.random.default_rng(0)
        bucket = random.permutation(np.resize(np.arange(buckets, dtype=np.uint16), events))
        if groups is not None:
            bucket = bucket[occurs.cumsum() - 1][groups]
        draws = random.multinomial(buckets, np.full(buckets, 1 / buckets), replicas)
        weights = np.broadcast_to(1.0, rows) if weights is None else weights
        return cls(weights, bucket, np.vstack([np.ones(buckets), draws]))

    def __getitem__(self, rows: np.ndarray) -> Self:
        """Some of the rows, in the same replicas."""
        return replace(self, weights=self.weights[rows], bucket=self.bucket[rows])

    def histogram(self, bin_of_row: np.ndarray, bins: int) -> np.ndarray:
        """The weight in each bin, for the sample and then each replica: (1 + replicas, bins)."""
        per_bucket = np.zeros(self.draws.shape[1] * bins)
        for rows in blocks(len(bin_of_row)):
            cells = self.bucket[rows].astype(np.intp) * bins + bin_of_row[rows]
            np.add.at(per_bucket, cells, self.weights[rows].astype(float, copy=False))
        return self.draws @ per_bucket.reshape(-1, bins)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """The weighted mean, for the sample and then each replica: (1 + replicas,)."""
        sums, totals = np.zeros((2, buckets := self.draws.shape[1]))
        for rows in blocks(len(values)):
            sums += np.bincount(self.bucket[rows], self.weights[rows] * values[rows], buckets)
            totals += np.bincount(self.bucket[rows], self.weights[rows], buckets)
        return ratio(self.draws @ sums, self.draws @ totals)


def blocks(rows: int) -> Iterator[slice]:
    """Consecutive rows, few enough that what is computed from them stays in the cache."""
    return (slice(start, start + _BLOCK_ROWS) for start in range(0, rows, _BLOCK_ROWS))


def short_groups(groups: np.ndarray) -> np.ndarray:
    """Event numbers in two bytes. Events that collide share a bucket, as many do anyway."""
    return scramble(groups.astype(np.uint64)).astype(np.uint16)


def error_of(figure: np.ndarray) -> float:
    """The standard deviation over the replicas in which a figure of `Estimates` has a value."""
    defined = figure[1:][np.isfinite(figure[1:])]
    return float(defined.std(ddof=1)) if len(defined) > 1 else np.nan


def with_errors(estimates: Estimates) -> Json:
    """Each figure as a plain number, followed by its error under `NAME_error`."""
    numbers: Json = {}
    for name, figure in estimates.items():
        numbers |= {name: float(figure[0]), f"{name}_error": error_of(figure)}
    return numbers


def effective_rows(weights: np.ndarray) -> float:
    """(Σw)² / Σw²: so many rows of equal weight are as precise. 0 unless the sum is positive."""
    total = weights.sum()
    return round(float(total**2 / np.square(weights).sum()), 3) if total > 0 else 0.0


def ratio(part: np.ndarray | float, total: np.ndarray) -> np.ndarray:
    """`part / total`, and NaN where the total weight is not positive."""
    return part / np.where(total > 0, total, np.nan)
