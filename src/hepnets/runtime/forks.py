"""Forked processes. They lack their parent's threads, and JAX and OpenMP wait for those forever."""

import os
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from hepnets.errors import InputError
from hepnets.runtime import jax_internals

_COMPILING = "/jax/core/compile/backend_compile_duration"
_first_process = os.getpid()
_had_jax = False  # at the latest fork
_has_dead_jax = False


def watch_forks() -> None:
    os.register_at_fork(before=_before_fork, after_in_child=_after_fork)
    threads = Path("/proc/self/task")
    if _has_jax_started() and threads.is_dir() and len(list(threads.iterdir())) == 1:
        _give_up_jax()  # the fork came before this import


def is_forked() -> bool:
    return os.getpid() != _first_process


def require_living_jax() -> None:
    if _has_dead_jax:
        raise InputError(
            "this process was forked after JAX had started, so a network would hang in it; "
            "start the workers with spawn, as in multiprocessing.get_context('spawn')"
        )


def pickled_call(make: Callable[..., Any], *arguments: Any) -> tuple:
    """The `__reduce__` of something that holds networks, and is `make(*arguments)`.

    Where JAX is dead it unpickles as a stand-in that raises when it is used. A
    `multiprocessing.Pool` would wait forever for a worker that raised while unpickling its task.
    """
    return _unpickled, (make, pickle.dumps(arguments))


def _unpickled(make: Callable[..., Any], arguments: bytes) -> Any:
    return _StandIn() if _has_dead_jax else make(*pickle.loads(arguments))


class _StandIn:
    def __getattr__(self, name: str) -> Self:
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __call__(self, *_: Any, **__: Any) -> None:
        require_living_jax()


def _has_jax_started() -> bool:
    has_started = "jax" in sys.modules and jax_internals.find("backends_are_initialized")
    return bool(has_started and has_started())


def _before_fork() -> None:
    global _had_jax
    _had_jax = _has_jax_started()  # in the child, its lock might be held for good


def _after_fork() -> None:
    if _had_jax and not _has_dead_jax:
        _give_up_jax()


def _give_up_jax() -> None:
    """Any compilation would hang too, such as that of a new layer's initializer."""
    global _has_dead_jax
    _has_dead_jax = True
    sys.modules["jax"].monitoring.register_scalar_listener(
        lambda event, *_, **__: require_living_jax() if event == _COMPILING else None
    )
