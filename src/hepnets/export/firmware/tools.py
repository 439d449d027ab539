"""Running Verilator, Yosys and the C++ compiler."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

from hepnets.errors import InputError


def run_tool(command: Sequence[str | Path], folder: Path | None = None) -> str:
    """What the command printed. If it fails, its first complaint goes into the error."""
    done = subprocess.run(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    if done.returncode:
        lines = done.stdout.splitlines()
        complaints = [line for line in lines if "error" in line.lower()] or lines[-1:]
        cause = complaints[0].strip() if complaints else f"exit status {done.returncode}"
        raise InputError(f"{Path(command[0]).name} failed: {cause}")
    return done.stdout
