"""Jobs that are killed, run out of disk, collide or span processes. Each is a real process."""

import json
import os
import re
import resource
import signal
import socket
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

from hepnets import InputError, jets, workflows
from hepnets.cli.training import BatchJob
from hepnets.core.files import atomic_path
from hepnets.training import cluster
from hepnets.workflows.folders import locked

PATIENCE_SECONDS = 300
SMALL = {"phi_sizes": [8], "f_sizes": [8]}
# Windows of a few hundred jets. With PAUSE_AT, a checkpoint at every step, and a pause at that one.
JOB = """
import os, select, sys
from hepnets.cli import main
from hepnets.reporting import page
from hepnets.training import checkpoints
from hepnets.training.streams import spool

page._data_url = lambda figure: "data:,"
spool._WINDOW_BYTES = 400_000
if pause_at := os.getenv("PAUSE_AT"):
    checkpoints._SECONDS_BETWEEN, checkpoints._MOST_TIME_SPENT = 0, float("inf")
    save = checkpoints.Checkpoint.save

    def save_and_pause(checkpoint, progress):
        save(checkpoint, progress)
        if f"{progress.epoch}:{progress.call}" == pause_at:
            print("paused", flush=True)
            while not select.select([sys.stdin], [], [], 0.05)[0]:
                pass  # one long wait would miss a signal that came just before it

    checkpoints.Checkpoint.save = save_and_pause
main(sys.argv[1:])
"""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Of one class each, and of uneven sizes."""
    folder, sample = tmp_path_factory.mktemp("jets"), np.load(jets.DEMO_SAMPLE)
    gluons, quarks = (sample["X"][sample["y"] == label] for label in (0, 1))
    for name, x, label in (("a", gluons[:700], 0), ("b", quarks[:90], 1), ("c", quarks[90:600], 1)):
        np.savez(folder / f"{name}.npz", X=x, y=np.full(len(x), label))
    return sorted(folder.iterdir())


@pytest.fixture
def start(files):
    jobs = []

    def started(out, *more, data=files, env=(), **how):
        settings = [word for n, v in SMALL.items() for word in ("--set", f"{n}={v}")]
        words = [
            "jets",
            "train",
            *data,
            "--out",
            out,
            "--epochs",
            3,
            "--batch-size",
            101,
            *settings,
        ]
        command = [sys.executable, "-c", JOB, *map(str, [*words, "--quiet", *more])]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        jobs.append(
            subprocess.Popen(command, env=os.environ | dict(env), text=True, **pipes, **how)
        )
        return jobs[-1]

    yield started
    for job in jobs:
        job.kill()
        job.communicate()


def ended(job):
    """The exit status, and what it wrote on standard error."""
    _, errors = job.communicate(timeout=PATIENCE_SECONDS)
    return job.returncode, errors


def succeeds(job):
    status, errors = ended(job)
    assert status == 0, errors


def paused(job):
    assert "paused\n" in iter(job.stdout.readline, ""), job.stderr.read()
    return job


def weights(folder):
    return np.concatenate(
        [w.ravel() for w in workflows.open_run(folder).predictor.network.get_weights()]
    )


def entries(folder):
    return sorted(path.name for path in folder.iterdir())


def coordinator():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return f"127.0.0.1:{free.getsockname()[1]}"


def pair(start, out, *more, first=(), second=()):
    joining = ["--coordinator", coordinator(), "--processes", 2, *more]
    return [
        start(out, *joining, "--process-id", index, **dict(own))
        for index, own in enumerate((first, second))
    ]


@pytest.mark.optimised
def test_a_job_survives_every_way_of_ending_and_matches_two_processes(
    start, files, tmp_path, monkeypatch
):
    """One test, so that the undisturbed run is made once."""
    whole, out, shared = tmp_path / "whole", tmp_path / "out", tmp_path / "shared"
    succeeds(start(whole))

    job = paused(start(out, "--resume", env={"PAUSE_AT": "0:4"}))
    with pytest.raises(InputError, match="another job is writing"):
        workflows.train("jets", files, out, resume=True)
    job.kill()
    job.wait()
    (out / "checkpoint" / ".partial-flow.npz-cut-short").mkdir()
    with pytest.raises(InputError, match="unfinished run; finish it"):
        workflows.train("jets", files, out)
    with pytest.raises(InputError, match="is an unfinished run"):
        workflows.open_run(out)
    options = workflows.TrainingOptions(epochs=4, batch_size=101)
    with pytest.raises(InputError, match=r"other options \(epochs\)"):
        workflows.train("jets", files, out, settings=SMALL, options=options, resume=True)

    job = paused(start(out, "--resume", env={"PAUSE_AT": "1:2"}))
    job.terminate()
    assert job.wait() == 128 + signal.SIGTERM
    assert entries(out) == ["checkpoint"]

    job = paused(start(out, "--resume", env={"PAUSE_AT": "2:1"}))
    last = (out / "checkpoint" / "flow.npz").read_bytes()
    resource.prlimit(job.pid, resource.RLIMIT_FSIZE, (1000, 1000))  # as on a full disk
    status, errors = ended(job)
    assert status == 1 and "flow.npz" in errors and "Traceback" not in errors
    assert entries(out / "checkpoint") == ["flow.npz", "job.json"]
    assert (out / "checkpoint" / "flow.npz").read_bytes() == last

    succeeds(start(out, "--resume"))
    assert entries(out) == entries(whole) and "checkpoint" not in entries(out)
    assert np.array_equal(weights(out), weights(whole))
    assert (out / "metrics.json").read_text() == (whole / "metrics.json").read_text()

    monkeypatch.setenv("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")  # nothing below is held to the bit
    leader, follower = pair(start, shared, first={"env": {"PAUSE_AT": "1:3"}})
    paused(leader)
    follower.kill()
    status, errors = ended(leader)
    assert status == 1 and re.search(r"another process was lost \(.*Gloo", errors)
    for job in pair(start, shared, "--resume"):
        succeeds(job)
    assert entries(shared) == entries(whole)
    assert_allclose(weights(shared), weights(whole), atol=1e-4)
    alone, together = (json.loads((f / "run.json").read_text()) for f in (whole, shared))
    assert all(alone[name] == together[name] for name in ("data", "split"))
    assert_allclose(together["history"]["val_loss"], alone["history"]["val_loss"], rtol=1e-4)


def test_a_bad_file_in_one_share_ends_both_processes_with_its_name(start, files, tmp_path):
    x = np.load(files[1])["X"]
    x[7, 0, 1] = np.nan
    np.savez(tmp_path / "bad.npz", X=x, y=np.ones(len(x)))
    data = {"data": [files[0], tmp_path / "bad.npz"]}
    for job in pair(start, tmp_path / "out", first=data, second=data):
        status, errors = ended(job)
        assert status == 1 and "bad.npz, row 7" in errors and "Traceback" not in errors
    assert not (tmp_path / "out").exists()


def test_a_port_in_use_is_refused(files, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        hosts = cluster.Hosts(f"127.0.0.1:{taken.getsockname()[1]}", 2, 0)
        with pytest.raises(InputError, match="cannot listen"):
            workflows.train("jets", files, tmp_path, hosts=hosts)


def test_resuming_a_finished_run_only_writes_what_is_missing(files, tmp_path):
    def train(**more):
        options = workflows.TrainingOptions(epochs=1, progress=False)
        return workflows.train("jets", files, tmp_path, model="linear", options=options, **more)

    record = train().record
    (tmp_path / "report.html").unlink()
    model_file = (tmp_path / "model" / "model.keras").stat()
    assert train(resume=True).record == record
    assert (tmp_path / "report.html").exists()
    assert os.path.samestat(model_file, (tmp_path / "model" / "model.keras").stat())


def test_a_folder_called_checkpoint_that_is_not_ours_is_left_alone(files, tmp_path):
    (tmp_path / "checkpoint").mkdir()
    (tmp_path / "checkpoint" / "mine.npz").write_text("mine")
    with pytest.raises(InputError, match="checkpoint is in the way"):
        workflows.train("jets", files, tmp_path, overwrite=True, resume=True)
    assert entries(tmp_path) == ["checkpoint"]


def test_a_lock_leaves_nothing_behind(tmp_path):
    with locked(tmp_path / "new" / "run"):
        assert entries(tmp_path) == ["new"]
    assert entries(tmp_path) == []


def test_a_lock_spares_a_file_that_another_job_is_writing_in_its_folder(tmp_path):
    with atomic_path(tmp_path / "scores.csv") as scratch:
        scratch.write_text("rows")
        with locked(tmp_path):
            pass
    assert (tmp_path / "scores.csv").read_text() == "rows"


def test_slurm_says_who_is_who_but_only_when_asked(monkeypatch):
    with pytest.raises(InputError, match="srun"):
        BatchJob(slurm=True).hosts()
    slurm = {"JOB_ID": "4096", "STEP_NODELIST": "node[07-08]", "NTASKS": "8", "PROCID": "5"}
    for name, value in (slurm | {"LOCALID": "1", "STEP_TASKS_PER_NODE": "4(x2)"}).items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1,2,3")
    assert BatchJob().hosts() is None
    assert BatchJob(slurm=True).hosts() == cluster.Hosts("node07:61440", 8, 5, local_device=1)
    monkeypatch.setenv("SLURM_STEP_TASKS_PER_NODE", "1(x8)")
    assert BatchJob(coordinator="head:99").hosts() == cluster.Hosts("head:99", 8, 5)


@pytest.mark.parametrize(
    ("visible", "slurm", "expected"),
    [
        ("0,1,2,3", {"GPUS_ON_NODE": "4"}, [0, 1, 2, 3]),
        ("0,1,2,3", {"GPUS_PER_TASK": "1"}, [0, 1, 2, 3]),  # with --gpu-bind=none
        (None, {}, [0, 1, 2, 3]),
        ("3", {}, [None] * 4),
        ("0,1", {}, [None] * 4),
        ("", {}, [None] * 4),
        (None, {"GPUS_PER_TASK": "1"}, [None] * 4),
        (None, {"GPUS_ON_NODE": "2"}, [None] * 4),
        ("0,1", {"GPUS_PER_TASK": "a100:2"}, [None] * 2),
        ("0,1", {"TRES_PER_TASK": "cpu=8,gres/gpu:a100=2"}, [None] * 2),
        ("GPU-1a,GPU-2b", {"GPUS_ON_NODE": "4"}, [None] * 2),
        ("0,1", {"STEP_TASKS_PER_NODE": "4(x2),2", "NODEID": "2"}, [0, 1]),
        ("0,1", {"STEP_TASKS_PER_NODE": "2,1", "NODEID": "1"}, [None]),
    ],
)
def test_a_task_is_given_only_a_gpu_that_it_sees(monkeypatch, visible, slurm, expected):
    job = {"JOB_ID": "1", "STEP_NODELIST": "node", "NTASKS": "16", "PROCID": "0"}
    job["STEP_TASKS_PER_NODE"] = f"{len(expected)}(x2)"
    environment = {f"SLURM_{name}": value for name, value in (job | slurm).items()}
    environment |= {} if visible is None else {"CUDA_VISIBLE_DEVICES": visible}
    for task, device in enumerate(expected):
        monkeypatch.setattr(os, "environ", environment | {"SLURM_LOCALID": str(task)})
        assert cluster.Hosts.from_slurm().local_device == device


def test_a_failed_collective_keeps_its_cause(monkeypatch):
    monkeypatch.setattr("jax.distributed.initialize", lambda *_, **__: None)
    monkeypatch.setattr("jax.config.update", lambda *_: None)
    failure = "NCCL operation failed: invalid usage.\nLast NCCL warning: Duplicate GPU detected"
    with (
        pytest.raises(OSError, match=r"invalid usage\. Last NCCL warning: Duplicate GPU detected"),
        cluster.joined(cluster.Hosts("127.0.0.1:1", 2, 1)),
    ):
        raise RuntimeError(failure)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"processes": 2}, "go together"),
        ({"coordinator": "head", "processes": 2, "process_id": 0}, "HOST:PORT"),
        ({"coordinator": "head:1", "processes": 2, "process_id": 2}, "process id"),
    ],
)
def test_mistakes_in_joining(given, message):
    with pytest.raises(InputError, match=message):
        BatchJob(**given).hosts()
