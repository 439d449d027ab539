"""An epoch of the same rows, from a stream or from memory."""

from collections.abc import Callable
from functools import cache, partial

from hepnets.workflows import TrainingOptions
from hepnets.workflows.tasks import find_task
from jobs.epochs import one_at_a_time


@cache
def epoch(task: str, model: str, files: str, held: bool) -> Callable[[], object]:
    found = find_task(task)
    stream = found.stream([files], labelled=True, reading={}, trained_with={})
    rows = stream.load() if held else stream.stored()
    predictor, validation = found.build(model, rows, {}, {}), next(iter(stream))[:512]
    options = TrainingOptions(epochs=100, progress=False)
    return one_at_a_time(partial(predictor.fit, rows, validation), options)
