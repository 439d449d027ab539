"""Where the layers run, which decides how their work is scheduled."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import jax
import keras

HAS_POOLED = ContextVar("has_pooled", default=False)  # set when a sum over particles is traced
_ONE_CORE = ContextVar("one_core", default=False)


def on_jax_cpu() -> bool:
    return keras.backend.backend() == "jax" and jax.default_backend() == "cpu"


def has_one_core() -> bool:
    return _ONE_CORE.get()


@contextmanager
def tracing_for_one_core(is_so: bool) -> Iterator[None]:
    """Tells the layers whether what is traced will run on one core, beside other batches."""
    before = _ONE_CORE.set(is_so)
    try:
        yield
    finally:
        _ONE_CORE.reset(before)
