"""One epoch at a time of a training call that would run them all, so that it compiles once."""

import threading
from collections.abc import Callable
from dataclasses import replace
from queue import Queue

from hepnets.workflows import TrainingOptions


def one_at_a_time(
    fit: Callable[[TrainingOptions], object], options: TrainingOptions
) -> Callable[[], None]:
    """`fit` waits in a thread before every epoch. The function returned lets it do one more."""
    from keras.callbacks import LambdaCallback

    may_go, arrivals = threading.Semaphore(0), Queue()

    def wait(epoch: int, logs: object) -> None:
        arrivals.put(None)
        may_go.acquire()

    def train() -> None:
        try:
            fit(replace(options, callbacks=[LambdaCallback(on_epoch_begin=wait)]))
        finally:
            arrivals.put("the training ended early")

    def await_epoch() -> None:
        if problem := arrivals.get():
            thread.join()  # which prints its traceback
            raise RuntimeError(problem)

    def next_epoch() -> None:
        may_go.release()
        await_epoch()

    thread = threading.Thread(target=train, daemon=True)
    thread.start()
    await_epoch()
    return next_epoch
