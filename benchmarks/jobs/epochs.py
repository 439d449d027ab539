"""One epoch at a time of a training call that would run them all, so that it compiles once."""

import threading
from collections.abc import Callable
from queue import Queue

from hepnets.training.fit import _Training

_current = threading.local()
_train_epoch = _Training.train_epoch


def one_at_a_time(fit: Callable[[], object]) -> Callable[[], None]:
    """`fit` waits in a thread before every epoch. The function returned lets it do one more."""
    may_go, arrivals = threading.Semaphore(0), Queue()

    def wait() -> None:
        arrivals.put(None)
        may_go.acquire()

    def train() -> None:
        _current.wait = wait
        try:
            fit()
        finally:
            arrivals.put("the training ended early")

    def await_epoch() -> None:
        if problem := arrivals.get():
            thread.join()  # which prints its traceback
            raise RuntimeError(problem)

    def next_epoch() -> None:
        may_go.release()
        await_epoch()

    _Training.train_epoch = _wait_and_train_epoch
    thread = threading.Thread(target=train, daemon=True)
    thread.start()
    await_epoch()
    return next_epoch


def _wait_and_train_epoch(training: _Training) -> None:
    if hasattr(_current, "wait"):
        _current.wait()
    _train_epoch(training)
