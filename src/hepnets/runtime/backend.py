"""What must happen before Keras is imported: the choice of its backend, and its threads."""

import atexit
import gc
import json
import os
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from hepnets.core.cores import limit_library_threads
from hepnets.errors import InputError, check_choice
from hepnets.runtime.forks import watch_forks

_BACKENDS = ("jax", "torch", "tensorflow", "numpy", "openvino")
_owns_process = False

limit_library_threads()
watch_forks()


def select_backend() -> None:
    """Select JAX, unless `KERAS_BACKEND` or `keras.json` holds another choice."""
    if not os.environ.get("KERAS_BACKEND"):
        chosen = _configured_backend()
        os.environ["KERAS_BACKEND"] = chosen if chosen and find_spec(chosen) else "jax"


def check_backend() -> None:
    chosen = os.environ.get("KERAS_BACKEND") or "jax"
    check_choice("KERAS_BACKEND", chosen, _BACKENDS)
    if not find_spec(chosen):
        raise InputError(
            f"KERAS_BACKEND is {chosen!r}, which is not installed; unset it to use JAX"
        )


def own_process() -> None:
    """Spare the garbage collector the libraries' objects, which takes a second off a command.

    No library may do so for its caller: a file that a frozen object holds is never flushed.
    """
    global _owns_process
    _owns_process = True
    atexit.register(gc.freeze)


def import_keras() -> None:
    """With the garbage collector paused: the import makes many objects and frees hardly any."""
    check_backend()
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        import_module("keras")
    finally:
        if _owns_process:
            gc.freeze()
        elif not gc.get_freeze_count():  # this ages them all, and spares two searches of them
            gc.freeze()
            gc.unfreeze()
        if was_collecting:
            gc.enable()


def _configured_backend() -> str | None:
    config = Path(os.environ.get("KERAS_HOME", Path.home() / ".keras")) / "keras.json"
    try:
        backend = json.loads(config.read_bytes()).get("backend")
    except (OSError, ValueError):
        return None
    # Keras writes "tensorflow" there by itself on first import, so that is nobody's choice.
    return None if backend == "tensorflow" else backend
