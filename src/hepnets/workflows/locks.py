"""Being the only job that writes in a folder, also where the file system has no locks."""

import fcntl
import itertools
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO

from hepnets.errors import InputError

_BEAT_SECONDS = 1.0
_SILENT_SECONDS = 15.0  # after which another host's job counts as dead


@contextmanager
def holding(path: Path) -> Iterator[None]:
    """Hold the lock file at `path`. However the process ends, the next job can take it."""
    with path.open("a") as file, nullcontext() if _has_locked(file, path) else _beating(path):
        try:
            yield
        finally:
            path.unlink()


def _has_locked(file: IO[str], path: Path) -> bool:
    """False on a file system without `flock`, such as DVS or Lustre as it is often mounted."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.path.samestat(os.fstat(file.fileno()), path.stat()):
            return True
    except (BlockingIOError, FileNotFoundError):
        pass
    except OSError:
        return False
    raise _taken(path)


@contextmanager
def _beating(path: Path) -> Iterator[None]:
    """In place of a lock, keep changing the file. Clocks differ between hosts, so none is read."""
    owner, done = f"{socket.gethostname()} {os.getpid()}", threading.Event()

    def beat() -> None:
        for count in itertools.count(1):
            if done.wait(_BEAT_SECONDS):
                return
            with suppress(OSError), path.open("r+") as file:
                file.write(f"{owner} {count}")

    if _is_alive(path):
        raise _taken(path)
    path.write_text(claim := f"{owner} 0")
    time.sleep(_BEAT_SECONDS / 4)  # of two jobs that start together, the later claim stands
    if path.read_text() != claim:
        raise _taken(path)
    (thread := threading.Thread(target=beat, daemon=True)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def _is_alive(path: Path) -> bool:
    """Whether the job that the file names still runs."""
    if not (last := path.read_text()):
        return False
    host, _, process = last.rpartition(" ")[0].rpartition(" ")
    if host == socket.gethostname() and process.isdecimal() and not _exists(int(process)):
        return False
    deadline = time.monotonic() + _SILENT_SECONDS
    while time.monotonic() < deadline:
        time.sleep(_BEAT_SECONDS / 4)
        if not path.exists() or path.read_text() != last:
            return True
    return False


def _exists(process: int) -> bool:
    try:
        os.getsid(process)
    except ProcessLookupError:
        return False
    return True


def _taken(path: Path) -> InputError:
    return InputError(
        f"another job is writing {path.parent}; processes that should train together "
        "need --slurm or --coordinator"
    )
