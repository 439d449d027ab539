"""Where the layers run, which decides how their work is scheduled."""

import jax
import keras


def on_jax_cpu() -> bool:
    return keras.backend.backend() == "jax" and jax.default_backend() == "cpu"
