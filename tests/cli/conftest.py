import json
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from hepnets import jets, muons, workflows
from hepnets.cli import main

QUICK = workflows.TrainingOptions(epochs=1, progress=False)


@dataclass
class Ended:
    status: int
    out: str
    err: str


class Shell:
    """The `hepnets` command, in an empty folder."""

    def __init__(self, capsys):
        self._capsys = capsys

    def run(self, *words):
        self._capsys.readouterr()
        with pytest.raises(SystemExit) as stop, warnings.catch_warnings(action="always"):
            main([str(word) for word in words])
        return Ended(stop.value.code or 0, *self._capsys.readouterr())

    def __call__(self, *words):
        ended = self.run(*words)
        assert ended.status == 0, ended.err
        return ended

    def refusal(self, *words):
        ended = self.run(*words)
        assert ended.status == 1, ended.out
        return ended.err.splitlines()[-1]

    @staticmethod
    def json(path):
        return json.loads(Path(path).read_text())


@pytest.fixture
def hepnets(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Shell(capsys)


@pytest.fixture(scope="session")
def _demo():
    with np.load(jets.DEMO_SAMPLE) as sample:
        return sample["X"][:600], sample["y"][:600]


@pytest.fixture
def demo(_demo):
    """600 Pythia jets as X and y, to change at will."""
    return tuple(array.copy() for array in _demo)


@pytest.fixture(scope="session")
def jet_run(_demo, tmp_path_factory):
    """`linear`, which takes momenta alone."""
    folder = tmp_path_factory.mktemp("jet_run")
    np.savez(folder / "train.npz", X=_demo[0], y=_demo[1])
    return workflows.train(
        "jets", folder / "train.npz", folder, model="linear", options=QUICK
    ).folder


@pytest.fixture(scope="session")
def muon_run(tmp_path_factory):
    """`compact`, on tracks that have all four stations."""
    folder = tmp_path_factory.mktemp("muon_run")
    muons.simulate_to_file(folder / "train.csv", 2000)
    return workflows.train("muons", folder / "train.csv", folder, options=QUICK).folder
