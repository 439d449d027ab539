"""What a row of a table asks for, and how it is measured."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from suite.processes import Call, Command, Workers

Side = Call | Command

MATRIX_SIDE = 1536
_MULTIPLYING = [Call(f"limit.{name}", {"side": MATRIX_SIDE}) for name in ("blas", "xla")]
_ROUNDS = range(3, 10)  # more than the fewest only while they fit the time below
_ROUNDS_SECONDS = 1.0


@dataclass(frozen=True)
class Target:
    speedup: float | None = None  # the peer's cost over ours, at least
    share: float | None = None  # of the matrix-multiply limit, at least
    seconds_each: float | None = None  # at most


@dataclass(frozen=True)
class Row:
    """One piece of work at one size or two. Of several `peers`, the fastest is kept."""

    name: str
    sizes: Sequence[int]
    unit: str
    ours: Side
    beside: str = ""
    peers: Sequence[Side] = ()
    target: Target = Target()
    operations: Callable[[int], float] | None = None  # the useful ones, from the size
    shows: Literal["rate", "each", "total", "memory"] = "rate"
    once: bool = False  # too slow to repeat: one round, and none before it


@dataclass(frozen=True)
class Agreement:
    """Two calls, in this order, that must give the same lists of numbers."""

    name: str
    size: int
    unit: str
    ours: Call
    beside: str
    reference: Call
    tolerance: float  # as a share of each list's largest value


@dataclass(frozen=True)
class Measurement:
    """Each array has a value for each round: seconds, or MB in a row that shows memory."""

    size: int
    ours: np.ndarray
    peer: np.ndarray | None
    limit: float | None  # operations a second: the best of a matrix product between the rounds
    peak_mb: float | None


def small_and_large(small: int) -> tuple[int, int]:
    return small, 10 * small


def measure(row: Row, size: int, workers: Workers, quick: bool) -> Measurement:
    peers = [peer for peer in row.peers if peer.environment.python]
    if row.once or quick:
        sides = [row.ours, *(peers if quick else peers[:1])]
        rounds = [[workers.cost(side, size, memory=True) for side in sides]]
        peak_mb, limits = rounds[0][0].peak_mb, []
    else:
        sides = [_fastest(group, size, workers) for group in ([row.ours], peers) if group]
        rounds, limits, start = [], [], time.perf_counter()
        while len(rounds) < _ROUNDS[0] or (
            len(rounds) < _ROUNDS[-1] and time.perf_counter() - start < _ROUNDS_SECONDS
        ):
            rounds.append([workers.cost(side, size) for side in sides])
            if row.operations and len(rounds) <= _ROUNDS[0]:
                limits.append(operations_a_second(workers))
        peak_mb = rounds[0][0].peak_mb
        if peak_mb is None and len(row.sizes) > 1:
            peak_mb = workers.cost(row.ours, size, memory=True).peak_mb

    quantity = "peak_mb" if row.shows == "memory" else "seconds"
    ours, *others = np.transpose([[getattr(cost, quantity) for cost in r] for r in rounds])
    peer = others[0] if others else None
    return Measurement(size, ours, peer, max(limits, default=None), peak_mb)


def difference(agreement: Agreement, size: int, workers: Workers) -> float:
    ours, expected = (workers.value(c, size) for c in (agreement.ours, agreement.reference))
    pairs = zip(ours, expected, strict=True)
    return np.max([np.abs(np.subtract(a, b)).max() / np.abs(b).max() for a, b in pairs])


def operations_a_second(workers: Workers) -> float:
    """The machine's float32 limit just now, in the faster of two libraries."""
    seconds = min(workers.value(call) for call in _MULTIPLYING)
    return 2 * MATRIX_SIDE**3 / seconds


def _fastest(sides: Sequence[Side], size: int, workers: Workers) -> Side:
    """Each side first runs once uncounted, in which it compiles."""
    for side in sides:
        workers.cost(side, size)
    if len(sides) == 1:
        return sides[0]
    return min(sides, key=lambda side: workers.cost(side, size).seconds)
