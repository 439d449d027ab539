"""Where the layers run, which decides how their work is scheduled."""

from contextvars import ContextVar

import jax
import keras

HAS_POOLED = ContextVar("has_pooled", default=False)  # set when a sum over particles is traced
# Whether what is being traced will run on one core, beside other batches.
HAS_ONE_CORE = ContextVar("has_one_core", default=False)


def on_jax_cpu() -> bool:
    return keras.backend.backend() == "jax" and jax.default_backend() == "cpu"
