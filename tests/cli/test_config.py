import shutil
from pathlib import Path

import numpy as np
import pytest

from hepnets import workflows

STUDY = """
model = "linear"
Epochs = 1
quiet = true
max_particles = 20

[select]
quark = "multiplicity > 15"

[class]
gluon = "data/g*.npz"
quark = ["data/q.npz"]

[cross-section]
"g*.npz" = 5
"q.npz" = 2e-3

[mapping.particles]
pt = "X[0]"
rapidity = "X[1]"
phi = "X[2]"

[set]
balance = "none"
learning_rate = 0.02

[train]
out = "run"

[predict]
run = "run"
files = "data/q.npz"
keep = ["row", "y"]
out = "scores.csv"
"""


@pytest.fixture
def study(hepnets, demo):
    particles, labels = demo
    Path("study/data").mkdir(parents=True)
    for name, chosen in (("g", labels == 0), ("q", labels == 1)):
        rows = np.flatnonzero(chosen)
        np.savez(f"study/data/{name}.npz", X=particles[rows], y=labels[rows], row=rows)
    Path("study/study.toml").write_text(STUDY)
    return "study/study.toml"


def test_one_file_serves_the_commands_and_the_run_s_own_repeats_it(hepnets, study, demo):
    hepnets("jets", "train", "--config", study, "--balance", "classes", "--set", "signal=gluon")
    record = hepnets.json("study/run/run.json")
    chosen = {"balance": "classes", "signal": "gluon", "learning_rate": 0.02}
    assert chosen.items() <= record["settings"].items()
    assert record["reading"]["select"] == ["quark: multiplicity > 15"]

    hepnets("predict", "--config", study)
    written = np.genfromtxt("study/scores.csv", delimiter=",", names=True)
    assert written["row"].tolist() == np.flatnonzero(demo[1] == 1).tolist()
    assert np.isfinite(written["score_1"]).all()
    assert hepnets.json("study/scores.classes.json") == {"score_0": "gluon", "score_1": "quark"}

    shutil.move("study", "moved")
    shutil.copy("moved/data/q.npz", "moved/data/g_later.npz")
    hepnets("jets", "train", "--config", "moved/run/config.toml", "--out", "again", "--quiet")
    again = hepnets.json("again/run.json")
    assert {name for name in record if record[name] != again[name]} <= {"training_seconds"}


def test_evaluate_keeps_the_cuts_and_the_cross_sections(hepnets, study, demo):
    hepnets("jets", "train", "--config", study)
    classes = ["--class", "gluon=study/data/g.npz", "--class", "quark=study/data/q.npz"]
    assert (
        "Selection: quark: multiplicity > 15"
        in hepnets("evaluate", "study/run", *classes, "--out", "e").out
    )
    few = int((np.count_nonzero(demo[0][demo[1] == 1, :, 0], axis=1) <= 15).sum())
    metrics = hepnets.json("e/metrics.json")
    assert metrics["jets"] == 600 - few < 600
    assert metrics["cut_flow"]["read"]["gluon"][1] == pytest.approx(5)
    assert "quark: multiplicity &gt; 15" in Path("e/report.html").read_text()

    def cuts(*words):
        hepnets("evaluate", "study/run", *words, "--out", "e", "--overwrite")
        return list(hepnets.json("e/metrics.json").get("cut_flow", {}))[1:]

    both = ["pt_gev > 510", "quark: multiplicity > 15"]
    assert cuts(*classes, "--select", both[0]) == both
    assert cuts("--config", study, "--select", "Quark: n95 > 3") == ["quark: n95 > 3"]
    assert cuts("--config", study, "--select", "none") == []


def test_a_run_from_python_repeats_too(hepnets, muon_run):
    hepnets("muons", "train", "--config", muon_run / "config.toml", "--out", "again", "--quiet")
    assert (
        workflows.open_run("again").record["history"]
        == workflows.open_run(muon_run).record["history"]
    )


def test_a_user_s_own_config_is_not_replaced(hepnets, study):
    Path("config.toml").write_text("epochs = 1")
    assert "config.toml exists" in hepnets.refusal("jets", "train", "--config", study, "--out", ".")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("epoch = 3", "unknown option 'epoch'; did you mean 'epochs'"),
        ("[predict]\nepochs = 3", "unknown option of [predict] 'epochs'"),
        ('plugin = "mine.py"', "give --plugin yourself"),
        ("[set]\nx = 1\n[train.model]\na = 1", "model cannot be"),
        ("select = pt > 3", "cannot be read as TOML"),
        ('class = "top=a.root"', "below a line [class]"),
        ("[class]\nepochs = 3", "epochs belongs above the line [class]"),
    ],
)
def test_mistakes_name_the_file(hepnets, content, message):
    Path("study.toml").write_text(content)
    refusal = hepnets.refusal("jets", "train", "--config", "study.toml", "--out", "run")
    assert refusal.startswith("error: study.toml: ") and message in refusal
