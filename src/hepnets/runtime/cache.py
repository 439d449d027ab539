"""Keeps the programs that hepnets compiles in the user's cache folder, for later processes.

JAX's compilation cache does the work, but it writes in place, so a killed or a concurrent job
could leave a torn entry. It therefore gets a scratch folder of links to the lasting entries, and
what it adds there is then copied over atomically.
"""

import hashlib
import os
import platform
import re
import shutil
import stat
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, lru_cache
from pathlib import Path

import jax
from jax.experimental.compilation_cache.compilation_cache import reset_cache

from hepnets.core.cores import usable_cores
from hepnets.core.files import atomic_path
from hepnets.runtime.forks import require_living_jax

NEVER_KEPT = "with_weights"  # the name for a function that has a model's weights compiled in

_MOST_ENTRIES, _MOST_BYTES = 1000, 200 * 10**6
_LEAST_FREE_BYTES = 10**7

_lock = threading.Lock()
_switch = ExitStack()
_blocks = 0


@contextmanager
def cached_compilation() -> Iterator[None]:
    """JAX compiles through the cache inside this block. Blocks may nest, and overlap in threads."""
    global _blocks
    require_living_jax()  # every model that is built, opened or trained comes through here
    with _lock:
        if not _blocks and _is_wanted() and (folders := _folders()):
            scratch, lasting = Path(folders[0].name), folders[1]
            if _is_private(scratch):  # in a long life, the system may have cleared it away
                _switch.enter_context(_switched_on(scratch, lasting))
        _blocks += 1
    try:
        yield
    finally:
        with _lock:
            _blocks -= 1
            if not _blocks:
                _switch.close()


def _is_wanted() -> bool:
    """The user's own cache comes first, and the processes of one job must all compile alike."""
    settings = jax.config.values
    is_free = settings["jax_enable_compilation_cache"] and not settings["jax_compilation_cache_dir"]
    return is_free and not jax.distributed.is_initialized()


@contextmanager
def _switched_on(scratch: Path, lasting: Path) -> Iterator[None]:
    with suppress(OSError):
        _drop_dangling_links(scratch, lasting.stat().st_mtime if lasting.exists() else time.time())
    settings = {
        "jax_compilation_cache_dir": str(scratch),
        "jax_persistent_cache_min_compile_time_secs": 0.0,
        "jax_persistent_cache_enable_xla_caches": "none",  # their path would be in every key
    }
    before = {name: getattr(jax.config, name) for name in settings}
    for name, value in settings.items():
        jax.config.update(name, value)
    try:
        yield
    finally:
        for name, value in before.items():
            if getattr(jax.config, name) == settings[name]:  # unless the user has set it since
                jax.config.update(name, value)
        reset_cache()
        with suppress(OSError):
            _keep_new_entries(scratch, lasting)


@lru_cache(maxsize=1)  # a thousand links would double the time of a small `fit`
def _drop_dangling_links(scratch: Path, time_of_last_change: float) -> None:
    for link in scratch.iterdir():
        if not link.exists():  # its entry was deleted, and JAX would write through it
            link.unlink(missing_ok=True)


@cache
def _folders() -> tuple[tempfile.TemporaryDirectory, Path] | None:
    """The scratch folder and the lasting one. An entry is machine code, so both must be private."""
    with suppress(OSError, RuntimeError):  # no home, or none to write to
        home = Path(os.getenv("XDG_CACHE_HOME", ""))
        root = (home if home.is_absolute() else Path.home() / ".cache").resolve() / "hepnets-jax"
        root.parent.mkdir(0o700, exist_ok=True)
        root.mkdir(0o700, exist_ok=True)
        if _is_private(root):
            lasting = root / _processor()
            scratch = tempfile.TemporaryDirectory(prefix="hepnets-jax-", ignore_cleanup_errors=True)
            for entry in lasting.glob("[!.]*"):
                Path(scratch.name, entry.name).symlink_to(entry)
            return scratch, lasting
    return None


def _is_private(folder: Path) -> bool:
    """Whether no other user can look into it, or swap it for a folder of their own."""
    try:
        own, above = folder.lstat(), [parent.stat().st_mode for parent in folder.parents]
    except OSError:
        return False
    is_own = stat.S_ISDIR(own.st_mode) and own.st_uid == os.getuid() and not own.st_mode & 0o077
    return is_own and all(mode & stat.S_ISVTX or not mode & 0o022 for mode in above)


def _processor() -> str:
    """A name for what XLA tunes its code to: the processor's model and features, and the cores."""
    info = Path("/proc/cpuinfo")
    text = info.read_text() if info.exists() else ""
    lines = re.findall(r"^(?:model|cpu family|flags|CPU part|Features).*", text, re.MULTILINE)
    described = sorted(set(lines)) or platform.uname()
    return hashlib.sha256(repr((described, usable_cores())).encode()).hexdigest()[:16]


def _keep_new_entries(scratch: Path, lasting: Path) -> None:
    new = [Path(entry) for entry in os.scandir(scratch) if not entry.is_symlink()]
    lasting.parent.mkdir(0o700, exist_ok=True)  # if it was deleted, it must come back private
    for entry in new:
        if NEVER_KEPT in entry.name or shutil.disk_usage(scratch).free < _LEAST_FREE_BYTES:
            entry.unlink()  # a full disk may have cut it short
            continue
        try:
            with atomic_path(lasting / entry.name) as copy:
                shutil.copyfile(entry, copy)
        finally:
            entry.unlink()
        entry.symlink_to(lasting / entry.name)
    if new:
        _trim(lasting.parent)


def _trim(root: Path) -> None:
    """Delete the entries, of any processor, that have been unused for longest."""
    entries = {entry: entry.stat() for entry in root.glob("*/[!.]*")}
    size = 0
    for count, entry in enumerate(sorted(entries, key=lambda entry: -entries[entry].st_atime)):
        size += entries[entry].st_size
        if count >= _MOST_ENTRIES or size > _MOST_BYTES:
            entry.unlink(missing_ok=True)
