"""How many cores this process may use. Every command imports this, so it imports no library."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_BLAS_SETTINGS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS")


def usable_cores() -> int:
    """Those of the process's affinity, or fewer under a cgroup's quota of CPU time."""
    return min([_visible_cores(), *_quotas()])


def limit_library_threads() -> None:
    """XLA, Arrow, BLAS and OpenMP follow the affinity, but no quota. A user's own setting stays."""
    cores = usable_cores()
    if cores == _visible_cores():
        return
    if "NPROC" not in os.environ:  # XLA reads either, when JAX starts
        os.environ.setdefault("PJRT_NPROC", str(cores))
    if "OMP_NUM_THREADS" in os.environ:
        return
    os.environ["OMP_NUM_THREADS"] = str(cores)  # the others read it as they are loaded
    if "numpy" in sys.modules:
        _limit_loaded_libraries(cores)


def _limit_loaded_libraries(cores: int) -> None:
    from threadpoolctl import ThreadpoolController

    is_blas_chosen = any(name in os.environ for name in _BLAS_SETTINGS)
    for library in ThreadpoolController().lib_controllers:
        if library.num_threads > cores and not (is_blas_chosen and library.user_api == "blas"):
            library.set_num_threads(cores)
    arrow = sys.modules.get("pyarrow")
    if arrow and arrow.cpu_count() in (_visible_cores(), os.cpu_count()):
        arrow.set_cpu_count(cores)


def _visible_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _quotas() -> list[int]:
    """In whole cores. `joblib.cpu_count` would see a container's, but not a batch job's."""
    found = []
    for folder, files in _groups():
        with suppress(OSError, ValueError):  # no such file, or "max"
            allowed, period = map(int, " ".join((folder / f).read_text() for f in files).split())
            if allowed > 0:
                found.append(math.ceil(allowed / period))
    return found


def _groups() -> Iterator[tuple[Path, tuple[str, ...]]]:
    """The process's cgroups and all above them, in v2 and v1, with the files of their quotas."""
    paths = {"": "/", "cpu": "/"}
    with suppress(OSError, ValueError):
        for line in _OWN_GROUPS.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            paths |= dict.fromkeys(controllers.split(","), path)
    for controller, files in (
        ("", ("cpu.max",)),
        ("cpu", ("cpu.cfs_quota_us", "cpu.cfs_period_us")),
    ):
        own = PurePosixPath(paths[controller].lstrip("/"))
        for group in (own, *own.parents):
            yield _GROUPS / controller / group, files
