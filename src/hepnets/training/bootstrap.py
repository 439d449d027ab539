"""Bootstrap errors for the price of one pass over the rows.

The rows are dealt at random into a few hundred buckets, and whole buckets are resampled. Every
metric is a function of sums, so a replica needs only each bucket's sums. The buckets depend on
the data alone: two models judged on the same rows get the same replicas, and paired differences.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hepnets.files import Json

_BUCKETS = 512
_REPLICAS = 400


@dataclass(frozen=True)
class Estimate:
    """A figure, and its value in each bootstrap replica (NaN where it has none)."""

    value: float
    replicas: np.ndarray

    @property
    def error(self) -> float:
        defined = self.replicas[np.isfinite(self.replicas)]
        return float(defined.std(ddof=1)) if len(defined) > 1 else np.nan

    def __sub__(self, other: "Estimate") -> "Estimate":
        with np.errstate(invalid="ignore"):
            return Estimate(self.value - other.value, self.replicas - other.replicas)


Estimates = dict[str, Estimate]


@dataclass(frozen=True)
class Bootstrap:
    weights: np.ndarray  # (rows,)
    bucket: np.ndarray  # (rows,)
    draws: np.ndarray  # (1 + replicas, buckets) how often each is taken; row 0 is the sample

    @classmethod
    def of(
        cls, rows: int, groups: np.ndarray | None = None, weights: np.ndarray | None = None
    ) -> Self:
        """Rows of one group, such as an event, are not independent, so they share a bucket."""
        events = np.arange(rows) if groups is None else np.unique(groups, return_inverse=True)[1]
        count = int(events.max()) + 1
        buckets = min(count, _BUCKETS)
        random = np.random.default_rng(0)
        bucket = random.permutation(count)[events] % buckets
        draws = random.multinomial(buckets, np.full(buckets, 1 / buckets), _REPLICAS)
        weights = np.ones(rows) if weights is None else weights
        return cls(weights, bucket, np.vstack([np.ones(buckets), draws]))

    def histogram(self, bin_of_row: np.ndarray, bins: int) -> np.ndarray:
        """The weight in each bin, for the sample and then each replica: (1 + replicas, bins)."""
        size = self.draws.shape[1] * bins
        per_bucket = np.bincount(self.bucket * bins + bin_of_row, self.weights, size)
        return self.draws @ per_bucket.reshape(-1, bins)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """The weighted mean, for the sample and then each replica: (1 + replicas,)."""
        sums = self.draws @ np.bincount(self.bucket, self.weights * values)
        return ratio(sums, self.draws @ np.bincount(self.bucket, self.weights))


def short_groups(groups: np.ndarray) -> np.ndarray:
    """Event numbers in two bytes. Events that collide share a bucket, as many do anyway."""
    mixed = groups.astype(np.uint64)
    for _ in range(2):
        mixed *= np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(32)
    return (mixed >> np.uint64(48)).astype(np.uint16)


def estimate(sample_then_replicas: np.ndarray) -> Estimate:
    return Estimate(float(sample_then_replicas[0]), sample_then_replicas[1:])


def with_errors(estimates: Estimates) -> Json:
    """Each figure as a plain number, followed by its error under `NAME_error`."""
    return {
        key: number
        for name, figure in estimates.items()
        for key, number in ((name, figure.value), (f"{name}_error", figure.error))
    }


def ratio(part: np.ndarray, total: np.ndarray) -> np.ndarray:
    """`part / total`, and NaN where the total weight is not positive."""
    return part / np.where(total > 0, total, np.nan)
