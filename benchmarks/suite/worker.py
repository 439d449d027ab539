"""A process that answers each line of JSON by doing and measuring what it asks for.

Peers' interpreters run it too, so it needs only the standard library, and Linux for the memory.
"""

import ctypes
import gc
import importlib
import json
import os
import re
import resource
import subprocess
import sys
import time
from pathlib import Path
from typing import Any


def timed(job: str, arguments: dict[str, Any]) -> dict[str, float]:
    work = prepared(job, arguments)
    start = time.perf_counter()
    work()
    return {"seconds": time.perf_counter() - start}


def weighed(job: str, arguments: dict[str, Any]) -> dict[str, float]:
    """Also the most that the job adds to this process's resident memory."""
    work = prepared(job, arguments)
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)  # or the job would reuse freed memory unseen
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before_mb, start = _peak_mb(), time.perf_counter()
    work()
    return {"seconds": time.perf_counter() - start, "peak_mb": _peak_mb() - before_mb}


def value(job: str, arguments: dict[str, Any]) -> Any:
    return prepared(job, arguments)()


def command(words: list[str]) -> dict[str, float]:
    """Linux counts a parent's memory in its child's peak, so a fresh worker is the parent."""
    start = time.perf_counter()
    subprocess.run(words, stdin=subprocess.DEVNULL, check=True)
    seconds = time.perf_counter() - start
    peak_kib = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    return {"seconds": seconds, "peak_mb": peak_kib * 1024 / 1e6}


def prepared(job: str, arguments: dict[str, Any]) -> Any:
    module, function = job.split(".")
    return getattr(importlib.import_module(f"jobs.{module}"), function)(**arguments)


def _peak_mb() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6


def _wait_until_idle(step_seconds: float = 0.01, most_steps: int = 50) -> None:
    """A library's threads spin for a while after their work, which would slow the next turn."""
    for _ in range(most_steps):
        before = time.process_time()
        time.sleep(step_seconds)
        if time.process_time() - before < step_seconds / 10:
            return


def serve() -> None:
    sys.path[0] = str(Path(__file__).parents[1])
    actions = {action.__name__: action for action in (timed, weighed, value, command)}
    with os.fdopen(os.dup(1), "w") as answers:
        os.dup2(2, 1)  # what a job prints must not pass for an answer
        for line in sys.stdin:
            action, *arguments = json.loads(line)
            answer = actions[action](*arguments)
            _wait_until_idle()
            print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    serve()
