"""Thread counts under quotas, in cgroup files of the test's own."""

import os
import subprocess
import sys

import pytest

from hepnets.core import cores

V1 = {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}
SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "PJRT_NPROC", "NPROC")


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """With an affinity of 16 cores."""

    def with_groups(own, files):
        for name, text in {"own": own, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n")

    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)
    monkeypatch.setattr(cores, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(cores, "_GROUPS", tmp_path)
    monkeypatch.setattr(cores, "_quotas", cores._quotas.__wrapped__)
    monkeypatch.setattr(cores, "_limit_loaded_libraries", lambda _: None)
    return with_groups


@pytest.mark.parametrize(
    ("own", "files", "expected"),
    [
        ("", {}, 16),
        ("0::/", {"cpu.max": "max 100000"}, 16),
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "5000 100000"}, 1),
        ("0::/", {"cpu.max": "6400000 100000"}, 16),
        ("0::/job/step", {"job/cpu.max": "200000 50000", "job/step/cpu.max": "max 100000"}, 4),
        ("0::/job", {"another/cpu.max": "100000 100000"}, 16),
        ("1:cpu:/\n0::/", V1, 16),
        ("4:cpu,cpuacct:/docker/1f", V1 | {"cpu/cpu.cfs_quota_us": "200000"}, 2),
        (
            "5:cpuset:/\n4:cpu,cpuacct:/job",
            V1 | {"cpu/job/cpu.cfs_quota_us": "500", "cpu/job/cpu.cfs_period_us": "100"},
            5,
        ),
    ],
)
def test_the_tightest_of_affinity_and_quotas_counts(machine, own, files, expected):
    machine(own, files)
    assert cores.usable_cores() == expected


@pytest.mark.parametrize(
    ("quota", "chosen", "added"),
    [
        ("max", {}, {}),
        ("300", {}, {"OMP_NUM_THREADS": "3", "PJRT_NPROC": "3"}),
        ("300", {"OMP_NUM_THREADS": "7"}, {"PJRT_NPROC": "3"}),
        ("300", {"NPROC": "7"}, {"OMP_NUM_THREADS": "3"}),
    ],
)
def test_only_a_quota_sets_what_the_user_has_not(machine, monkeypatch, quota, chosen, added):
    machine("0::/", {"cpu.max": f"{quota} 100"})
    monkeypatch.setattr(os, "environ", dict(chosen))
    cores.limit_library_threads()
    assert os.environ == chosen | added


SCRIPT = """
import sys
from pathlib import Path
import hepnets
assert not {"numpy", "jax", "keras"} & set(sys.modules)
import numpy, pyarrow
hepnets.core.cores._GROUPS = Path(sys.argv[1])
hepnets.core.cores._quotas.cache_clear()
hepnets.core.cores.limit_library_threads()
import jax, threadpoolctl, xgboost
jax.devices()
assert pyarrow.cpu_count() == 1
assert {library["num_threads"] for library in threadpoolctl.threadpool_info()} == {1}
names = [path.read_text() for path in Path("/proc/self/task").glob("*/comm")]
assert sum("XLAEigen" in name for name in names) == 1, names
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has cgroups")
def test_libraries_loaded_before_and_after_keep_to_a_quota_of_one_core(tmp_path):
    (tmp_path / "cpu.max").write_text("100000 100000\n")
    env = {name: value for name, value in os.environ.items() if name not in SETTINGS}
    command = [sys.executable, "-c", SCRIPT, tmp_path]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
