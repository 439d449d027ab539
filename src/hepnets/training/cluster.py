"""The processes of one job, which `jax.distributed` joins. Without it there is just one."""

import itertools
import json
import math
import os
import re
import socket
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from hepnets.errors import InputError, PeerFailed, PeerLost
from hepnets.runtime import jax_internals

Item = TypeVar("Item")
Result = TypeVar("Result")

_SILENCE_SECONDS = 30  # after which a process counts as dead
_FAREWELL_SECONDS = 10
_POLL_MILLISECONDS = 1000
_FAILURES = "hepnets/failures"
_SLURM_PORTS = range(61440, 2**16)
_VISIBLE_GPUS = ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES")
_exchanges = itertools.count()


@dataclass(frozen=True)
class Hosts:
    """This process's place in a job. Process 0 listens at `coordinator`, which is HOST:PORT."""

    coordinator: str
    processes: int
    process_id: int
    local_device: int | None = None  # the one GPU to use, if not all that it can see

    def __post_init__(self) -> None:
        host, _, port = self.coordinator.rpartition(":")
        if not (host and port.isdecimal() and 0 < int(port) < 2**16):
            raise InputError(f"the coordinator {self.coordinator!r} should read HOST:PORT")
        if not 0 <= self.process_id < self.processes:
            raise InputError(
                f"the process id must be from 0 to one below the {self.processes} processes, "
                f"not {self.process_id}"
            )

    @classmethod
    def from_slurm(cls, coordinator: str | None = None) -> Self:
        """The tasks of the `srun` that started this process."""
        names = ("JOB_ID", "STEP_NODELIST", "NTASKS", "PROCID", "LOCALID")
        job, nodes, tasks, task, _ = found = [os.getenv(f"SLURM_{name}", "") for name in names]
        if not all(found):
            raise InputError("Slurm's environment is not set; start the command with srun")
        # 'rack[1-2]n[07,09],other' starts with rack1n07.
        first_node = re.sub(r"\[(\w+)[^]]*\]", r"\1", nodes).partition(",")[0]
        port = _SLURM_PORTS[int(job) % len(_SLURM_PORTS)]
        return cls(coordinator or f"{first_node}:{port}", int(tasks), int(task), _own_gpu())


def _own_gpu() -> int | None:
    """Tasks that see the same GPUs take one each. None where a task has all that it sees."""
    tasks, local_id = _tasks_on_this_node(), _count("SLURM_LOCALID")
    shown = next((os.environ[name] for name in _VISIBLE_GPUS if name in os.environ), None)
    asked = re.search(r"gpu[^,]*[:=](\d+)(,|$)", os.getenv("SLURM_TRES_PER_TASK", ""))
    per_task = int(asked[1]) if asked else _count("SLURM_GPUS_PER_TASK")
    on_node = _count("SLURM_GPUS_ON_NODE")
    seen = (per_task or on_node or math.inf) if shown is None else len(re.findall("[^,]+", shown))
    # Slurm may number each task's own GPUs from 0, so only their count tells.
    are_shared = seen >= max(tasks, local_id + 1, per_task + 1, on_node)
    return local_id if are_shared and tasks != 1 else None


def _tasks_on_this_node() -> int:
    """From a list such as '4(x2),3'. 0 if Slurm does not say."""
    runs = re.findall(r"(\d+)(?:\(x(\d+)\))?", os.getenv("SLURM_STEP_TASKS_PER_NODE", ""))
    counts = [int(tasks) for tasks, nodes in runs for _ in range(int(nodes or 1))]
    node = _count("SLURM_NODEID")
    return counts[node] if "SLURM_NODEID" in os.environ and counts else max(counts, default=0)


def _count(variable: str) -> int:
    """The number that ends it, as in 'a100:2', or 0."""
    number = re.search(r"\d+$", os.getenv(variable, ""))
    return int(number[0]) if number else 0


@contextmanager
def joined(hosts: Hosts | None) -> Iterator[None]:
    """Work as one of several processes. If this one fails, the others are told why."""
    if hosts is None or hosts.processes == 1:
        yield
        return
    import jax

    if hosts.process_id == 0:
        _require_free_port(hosts.coordinator)
    jax.config.update("jax_enable_preemption_service", False)  # it would swallow SIGTERM
    jax.distributed.initialize(
        hosts.coordinator,
        hosts.processes,
        hosts.process_id,
        hosts.local_device,
        cluster_detection_method="deactivate",
        heartbeat_timeout_seconds=_SILENCE_SECONDS,
        shutdown_timeout_seconds=_FAREWELL_SECONDS,
        coordinator_bind_address=hosts.coordinator,  # by default it listens on every interface
    )
    jax.devices()  # which waits for the other processes, so it must not come at different times
    try:
        yield
        exchange(None)
    except BaseException as error:
        if isinstance(error, PeerFailed):
            raise
        # JAX has no class for a failed collective.
        if re.search("Gloo|NCCL", str(error), re.I) and not isinstance(error, InputError | OSError):
            raise _lost(error) from error
        cause = str(error).partition("\n")[0] or type(error).__name__
        if store := _store():
            store.key_value_set(f"{_FAILURES}/{index()}", f"process {index()} failed: {cause}")
        raise
    jax.distributed.shutdown()


def _lost(error: BaseException) -> PeerLost:
    """With all of the library's words: NCCL gives the cause, such as a shared GPU, last."""
    return PeerLost(
        f"the connection to another process was lost ({' '.join(str(error).split())}); "
        "start them all again with --resume"
    )


def _require_free_port(address: str) -> None:
    """The coordinator would share its port with another job's, and mix up their processes."""
    host, _, port = address.rpartition(":")
    try:
        family, *_, place = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)[0]
        socket.create_server(place, family=family).close()
    except OSError as error:
        raise InputError(f"process 0 cannot listen at {address} ({error.strerror})") from None


def size() -> int:
    jax = sys.modules.get("jax")  # reading files should not wait for its import
    return jax.process_count() if jax and jax.distributed.is_initialized() else 1


def index() -> int:
    return sys.modules["jax"].process_index() if size() > 1 else 0


def is_leader() -> bool:
    """Whether this is the process that writes."""
    return index() == 0


def require_same(**values: Any) -> None:
    """Processes that differ in what they were asked to do would hang, or learn nonsense."""
    first, *others = exchange(values)
    if differing := [name for name in first if any(o[name] != first[name] for o in others)]:
        raise InputError(f"the processes were given different {' and '.join(differing)}")


def from_leader(function: Callable[[], Result]) -> Result:
    """The JSON value of `function`, which only the first process calls."""
    return exchange([function()] if is_leader() else [])[0][0]


def share_of(items: Sequence[Item]) -> Sequence[Item]:
    return items[index() :: size()]


def shared_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`function` of every item, each process computing its share."""
    shares = exchange([function(item) for item in share_of(items)])
    return [shares[place % len(shares)][place // len(shares)] for place in range(len(items))]


def exchange(value: Result) -> list[Result]:
    """Every process's JSON value. It waits for as long as the others are alive."""
    if size() == 1:
        return [value]
    if not _store():
        return _gathered(value)
    key = f"hepnets/{next(_exchanges)}"
    _store().key_value_set(f"{key}/{index()}", json.dumps(value))
    return [json.loads(_awaited(f"{key}/{other}")) for other in range(size())]


def _awaited(key: str) -> str:
    while True:
        try:
            return _store().blocking_key_value_get(key, _POLL_MILLISECONDS)
        except RuntimeError as error:
            if "DEADLINE_EXCEEDED" not in str(error):
                raise _lost(error) from error
        for _, message in _store().key_value_dir_get(_FAILURES):
            raise PeerFailed(message)


def _store() -> Any:
    """The keys and values that the processes share, or None if this JAX keeps them elsewhere."""
    return getattr(jax_internals.find("global_state"), "client", None)


def _gathered(value: Result) -> list[Result]:
    """`exchange` by JAX's collectives, which time out if one process reads files for long."""
    import numpy as np
    from jax.experimental.multihost_utils import process_allgather

    text = json.dumps(value).encode()
    padded = text.ljust(int(process_allgather(len(text)).max()))
    return [json.loads(row.tobytes()) for row in process_allgather(np.frombuffer(padded, "u1"))]
