"""Work on blocks of arrays in threads: NumPy and the file libraries release the GIL."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import repeat, takewhile
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_THREADS = 2  # each holds a block, and more would only wait for the file or for memory


def in_threads(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int = _THREADS
) -> Iterator[Result]:
    """`map`, `threads` items ahead of the caller. Results and errors come in the order of `map`.

    `items` is advanced in the caller's thread, so it may read from an open file.
    """
    pending: deque[Future[Result]] = deque()
    pool, remaining = ThreadPoolExecutor(threads), iter(items)
    try:
        while True:
            try:
                pending.append(pool.submit(work, next(remaining)))
            except StopIteration:
                break
            except Exception as error:
                pending.append(failed := Future[Result]())
                failed.set_exception(error)
                break
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def prefetched(items: Iterable[Item]) -> Iterator[Item]:
    """The same items, each made in a thread while the one before it is in use."""
    end: Any = object()
    made = in_threads(lambda remaining: next(remaining, end), repeat(iter(items)), threads=1)
    return takewhile(lambda item: item is not end, made)
