"""The two things that can be measured, a call and a command, and the processes that do them."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

HEPNETS = Path(sys.executable).with_name("hepnets")
# Without these, glibc returns a peer's large buffers to the system after every step.
PEER_AT_ITS_BEST = {"MALLOC_MMAP_THRESHOLD_": "4000000000", "MALLOC_TRIM_THRESHOLD_": "8000000000"}
_LOG_TAIL_BYTES = 3000


class Failure(Exception):
    """A job or a command failed. The message is the end of what it printed."""


@dataclass(frozen=True)
class Environment:
    """An interpreter, None if the peer is not installed, and its further variables."""

    python: str | None = sys.executable
    variables: Mapping[str, str] = field(default_factory=dict)


OURS = Environment()


@dataclass(frozen=True)
class Call:
    """`job` is 'module.function' under jobs/. An argument that is a function gets the size."""

    job: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    environment: Environment = OURS


@dataclass(frozen=True)
class Command:
    """A new process, from its start to its end. A word that is a function gets the size."""

    words: Sequence[Any]
    environment: Environment = OURS


@dataclass(frozen=True)
class Cost:
    """`peak_mb` is a command's whole peak, or what a call adds to its process."""

    seconds: float
    peak_mb: float | None = None


def run_command(command: Command, size: int = 0) -> Cost:
    with closing(_Worker(command.environment)) as worker:
        return Cost(**worker.ask("command", [str(_at(size, word)) for word in command.words]))


class Workers:
    """One lasting process for each environment, so that imports and compiled code are kept."""

    def __init__(self) -> None:
        self._running: dict[str, _Worker] = {}

    def cost(self, side: Call | Command, size: int, *, memory: bool = False) -> Cost:
        if isinstance(side, Command):
            return run_command(side, size)
        return Cost(**self._ask("weighed" if memory else "timed", side, size))

    def value(self, call: Call, size: int = 0) -> Any:
        return self._ask("value", call, size)

    def close(self) -> None:
        while self._running:
            self._running.popitem()[1].close()

    def _ask(self, action: str, call: Call, size: int) -> Any:
        key = repr(call.environment)
        if key not in self._running:
            self._running[key] = _Worker(call.environment)
        arguments = {name: _at(size, argument) for name, argument in call.arguments.items()}
        return self._running[key].ask(action, call.job, arguments)


class _Worker:
    def __init__(self, environment: Environment) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the process)
        self._process = subprocess.Popen(
            [environment.python, Path(__file__).with_name("worker.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            text=True,
            # Modules are compiled to bytecode once, as they are wherever pip installed them.
            env={**os.environ, "PYTHONDONTWRITEBYTECODE": "", **environment.variables},
        )

    def ask(self, *request: Any) -> Any:
        print(json.dumps(request, default=str), file=self._process.stdin, flush=True)
        if answer := self._process.stdout.readline():
            return json.loads(answer)
        self._process.wait()
        self._log.seek(0)
        raise Failure(self._log.read()[-_LOG_TAIL_BYTES:].decode(errors="replace"))

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()
        self._log.close()


def _at(size: int, argument: Any) -> Any:
    return argument(size) if callable(argument) else argument
