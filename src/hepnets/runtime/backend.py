"""What must happen before Keras is imported: its backend, its threads, a quicker import."""

import gc
import json
import os
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from hepnets.core.cores import limit_library_threads
from hepnets.runtime.forks import watch_forks

# These parts of Keras import pyplot and scikit-learn, which take as long as all the rest.
_IMPORTED_ON_USE = ("keras.src.visualization", "keras.visualization", "keras.wrappers")

limit_library_threads()
watch_forks()


def select_backend() -> None:
    """Select JAX, unless the user chose another backend that is installed."""
    chosen = os.environ.get("KERAS_BACKEND") or _configured_backend()
    os.environ["KERAS_BACKEND"] = chosen if chosen and find_spec(chosen) else "jax"


def import_keras() -> None:
    """Import Keras in half the time. Its plots and scikit-learn wrappers load when first used."""
    if "keras" in sys.modules:
        return
    sys.modules.update({name: _ImportedOnUse(name) for name in _IMPORTED_ON_USE})
    was_collecting = gc.isenabled()
    gc.disable()  # an import makes many objects and frees hardly any
    try:
        import_module("keras")
    finally:
        for name in _IMPORTED_ON_USE:
            del sys.modules[name]
        if was_collecting:
            gc.enable()


class _ImportedOnUse(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if sys.modules.get(self.__name__) is self:  # Keras is still being imported
            raise AttributeError(name)
        return getattr(import_module(self.__name__), name)


def _configured_backend() -> str | None:
    config = Path(os.environ.get("KERAS_HOME", Path.home() / ".keras")) / "keras.json"
    try:
        backend = json.loads(config.read_bytes()).get("backend")
    except (OSError, ValueError):
        return None
    # Keras writes "tensorflow" there by itself on first import, so that is nobody's choice.
    return None if backend == "tensorflow" else backend
