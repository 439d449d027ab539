"""The processes of one job, which `jax.distributed` joins. Without it there is just one."""

import itertools
import json
import os
import re
import socket
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from hepnets.errors import InputError, PeerFailed, PeerLost

Item = TypeVar("Item")
Result = TypeVar("Result")

_SILENCE_SECONDS = 30  # after which a process counts as dead
_FAREWELL_SECONDS = 10
_POLL_MILLISECONDS = 1000
_FAILURES = "hepnets/failures"
_LOST = "the connection to another process was lost; start them all again with --resume"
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
        from jax._src.clusters import SlurmCluster

        if not SlurmCluster.is_env_present():
            raise InputError("Slurm's environment is not set; start the command with srun")
        # Tasks that share a node take a GPU each, unless Slurm has shown each only its own.
        is_alone = set(re.findall(r"(?:^|,)(\d+)", os.getenv("SLURM_STEP_TASKS_PER_NODE", ""))) == {
            "1"
        }
        has_own = os.getenv("CUDA_VISIBLE_DEVICES", ",").count(",") == 0
        return cls(
            coordinator or SlurmCluster.get_coordinator_address(None, None),
            SlurmCluster.get_process_count(),
            SlurmCluster.get_process_id(),
            None if is_alone or has_own else SlurmCluster.get_local_process_id(),
        )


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
        if re.search("Gloo|NCCL", str(error)):  # JAX has no class for a failed collective
            raise PeerLost(_LOST) from error
        if not isinstance(error, PeerFailed):
            cause = str(error).partition("\n")[0] or type(error).__name__
            _client().key_value_set(f"{_FAILURES}/{index()}", f"process {index()} failed: {cause}")
        raise
    jax.distributed.shutdown()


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
    key = f"hepnets/{next(_exchanges)}"
    _client().key_value_set(f"{key}/{index()}", json.dumps(value))
    return [json.loads(_awaited(f"{key}/{other}")) for other in range(size())]


def _awaited(key: str) -> str:
    while True:
        try:
            return _client().blocking_key_value_get(key, _POLL_MILLISECONDS)
        except RuntimeError as error:
            if "DEADLINE_EXCEEDED" not in str(error):
                raise PeerLost(_LOST) from error
        for _, message in _client().key_value_dir_get(_FAILURES):
            raise PeerFailed(message)


def _client() -> Any:
    # JAX's public collectives time out, and one process may read files for hours.
    from jax._src.distributed import global_state

    return global_state.client
