"""Work done in threads, ahead of the code that needs it."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import repeat
from typing import Any, TypeVar

Item = TypeVar("Item")


def ahead(jobs: Iterable[Callable[[], Item]], workers: int = 1) -> Iterator[Item]:
    """The jobs' results in order. While one is in use, the next `workers` are being made."""
    pending: deque[Future[Item]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for job in jobs:
            pending.append(pool.submit(job))
            if len(pending) > workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def prefetched(items: Iterable[Item]) -> Iterator[Item]:
    """The same items, each made while the one before it is in use."""
    end: Any = object()
    for item in ahead(repeat(partial(next, iter(items), end))):
        if item is end:
            return
        yield item
