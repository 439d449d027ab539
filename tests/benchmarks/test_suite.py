"""The benchmarks' harness works. No test here judges a time."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

FOLDER = Path(__file__).parents[2] / "benchmarks"

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks need Linux")


@pytest.fixture(autouse=True)
def _importable(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)


def script(name, *words, **variables):
    command = [sys.executable, FOLDER / name, *words]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)


def test_a_row_runs_beside_its_peer():
    done = script("speed.py", "--quick", "--only", "Raw muon")
    assert done.returncode == 0, done.stderr
    assert "| Raw muon tracks | 3,000 tracks |" in done.stdout
    assert "`numpy.load`" in done.stdout


def test_a_cpu_does_not_pass_for_a_gpu():
    done = script("gpu.py", JAX_PLATFORMS="cpu")
    assert (done.returncode, done.stdout) == (1, "")
    assert "no GPU" in done.stderr


def test_a_commands_peak_is_its_own():
    from suite.processes import Command, Failure, run_command

    assert run_command(Command([sys.executable, "-c", "pass"])).peak_mb < 40
    assert 200 < run_command(Command([sys.executable, "-c", "b'x' * 200_000_000"])).peak_mb < 240
    with pytest.raises(Failure, match="its own words"):
        run_command(Command([sys.executable, "-c", "exit('its own' + ' words')"]))


def test_ratios_verdicts_and_growth():
    from suite.processes import Call
    from suite.report import timing_lines
    from suite.rows import Measurement, Row, Target

    row = Row("", [100, 1000], "jets", Call(""), "", [], Target(3, 0.5), lambda size: 1e7 * size)
    small = Measurement(100, np.array([1, 2, 1]), np.array([4, 4, 5]), 2e9, 20)
    large = Measurement(1000, np.array([20, 20, 20]), np.array([40, 40, 40]), 2e9, 40)
    first, second = timing_lines(row, [small, large])
    assert first["Ratio (range)"] == "4.00 (2.00–5.00)"
    assert first["Target"] == "≥ 3 met; ≥ 50% met"
    assert second["Target"] == "≥ 3 **missed**; ≥ 50% **missed**"
    assert second["Growth"] == "**time 20.0×**, memory 2.0×"


def test_a_later_run_replaces_only_its_own_rows(tmp_path):
    from suite.report import Report

    for name, figure in [("one", "old"), ("two", "kept"), ("one", "new")]:
        Report("", tmp_path).add("Table", name, [{"hepnets": figure}])
    assert (tmp_path / "results.md").read_text().endswith("| one | new |\n| two | kept |\n")
