"""The choice of Keras backend, which must be made before Keras is imported."""

import json
import os
from importlib.util import find_spec
from pathlib import Path


def select_backend() -> None:
    """Select JAX, unless the user chose another backend that is installed."""
    chosen = os.environ.get("KERAS_BACKEND") or _configured_backend()
    os.environ["KERAS_BACKEND"] = chosen if chosen and find_spec(chosen) else "jax"


def _configured_backend() -> str | None:
    config = Path(os.environ.get("KERAS_HOME", Path.home() / ".keras")) / "keras.json"
    try:
        backend = json.loads(config.read_bytes()).get("backend")
    except (OSError, ValueError):
        return None
    # Keras writes "tensorflow" there by itself on first import, so that is nobody's choice.
    return None if backend == "tensorflow" else backend
