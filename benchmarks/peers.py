"""Running a peer library in a process and an environment of its own."""

import json
import os
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

Ask = Callable[..., Any]

# Without these, glibc returns a peer's large buffers to the system after every step.
PEER_AT_ITS_BEST = {"MALLOC_MMAP_THRESHOLD_": "4000000000", "MALLOC_TRIM_THRESHOLD_": "8000000000"}


@contextmanager
def worker(
    python: str, script: str, *arguments: Any, env: Mapping[str, str] = PEER_AT_ITS_BEST
) -> Iterator[Ask]:
    """Start a script of this folder that answers each line of words with a line of JSON."""
    with subprocess.Popen(
        [python, Path(__file__).with_name(script), *map(str, arguments)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env={**os.environ, **env},
    ) as process:

        def ask(*words: Any) -> Any:
            print(*words, file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield ask


def ratio(ours: Sequence[float], theirs: Sequence[float]) -> str:
    """The median of `theirs / ours` over the rounds, and its range."""
    low, middle, high = np.quantile(np.divide(theirs, ours), [0, 0.5, 1])
    return f"{middle:.1f} ({low:.1f}–{high:.1f})"
