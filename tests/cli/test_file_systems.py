"""Odd paths, file systems without locks, and damaged runs."""

import errno
import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from hepnets import InputError, muons, workflows
from hepnets.workflows import locks
from hepnets.workflows.folders import locked


@pytest.mark.parametrize("folder", ["job::2", "s3:x[1]"])
@pytest.mark.usefixtures("few_trees")
def test_colons_and_brackets_are_plain_in_every_path(hepnets, demo, folder):
    neighbour = Path(folder.partition(":")[0])
    neighbour.write_text("my batch script")
    Path(folder).mkdir()
    np.savez(f"{folder}/a[1]:0.npz", X=demo[0], y=demo[1])
    muons.simulate_to_file(f"{folder}/b[1]:0.parquet", 300)
    for task, model, files in (("jets", "linear", "a[1]*"), ("muons", "bdt", "b[1]*")):
        run, files = f"{folder}/{task}:[2]", f"{folder}/{files}"
        hepnets(task, "train", files, "--model", model, "--epochs", 1, "--out", run)
        for suffix in ("csv", "parquet", "root"):
            for out in (f"{run}/x::y.{suffix}", Path(f"{run}/z::y.{suffix}").absolute()):
                hepnets("predict", run, files, "--out", out)
                assert Path(out).stat().st_size > 1000
    assert neighbour.read_text() == "my batch script"
    assert set(Path().iterdir()) == {neighbour, Path(folder)}


def test_a_copy_does_not_count_twice_in_evaluate(hepnets, jet_run):
    for name in ("a.npz", "b.npz"):
        shutil.copy(jet_run / "train.npz", name)
    assert "are the same data" in hepnets.refusal("evaluate", jet_run, "*.npz", "--out", "e")


@pytest.fixture
def no_flock(monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr("fcntl.flock", refuse)
    monkeypatch.setattr(locks, "_BEAT_SECONDS", 0.02)


def test_without_flock_one_job_trains_and_a_second_is_refused(hepnets, jet_run, no_flock):
    train = ("jets", "train", jet_run / "train.npz", "--model", "linear", "--epochs", 1)
    with locked(Path("run")):
        assert "another job is writing run" in hepnets.refusal(*train, "--out", "run")
        assert Path("run/.hepnets-lock").exists()
    hepnets(*train, "--out", "run")
    assert not Path("run/.hepnets-lock").exists()


@pytest.mark.parametrize("host", [socket.gethostname(), "another-host"])
def test_without_flock_a_dead_job_holds_nothing(tmp_path, no_flock, monkeypatch, host):
    monkeypatch.setattr(locks, "_SILENT_SECONDS", 0.1 if host == "another-host" else 1000)
    with subprocess.Popen([sys.executable, "-c", ""]) as ended:
        pass
    (tmp_path / ".hepnets-lock").write_text(f"{host} {ended.pid} 17")
    with locked(tmp_path):
        assert str(os.getpid()) in (tmp_path / ".hepnets-lock").read_text()


def test_a_damaged_run_is_refused_with_the_true_cause(jet_run, tmp_path):
    def without(*keys):
        def damage(path):
            content = inner = json.loads(path.read_text())
            for key in keys[:-1]:
                inner = inner[key]
            del inner[keys[-1]]
            path.write_text(json.dumps(content))

        return damage

    damages = [
        ("run.json", without("reading"), "lacks reading"),
        ("run.json", without("calibration"), "lacks calibration"),
        ("model/tagger.json", without("inputs", "observables", 0), "not those of model.keras"),
        ("model/tagger.json", without("classes", 0), "not those of model.keras"),
        ("model/model.keras", lambda path: os.truncate(path, 2000), "not a zip file"),
    ]
    for number, (name, damage, cause) in enumerate(damages):
        damage(shutil.copytree(jet_run, tmp_path / str(number)) / name)
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            workflows.open_run(tmp_path / str(number))
