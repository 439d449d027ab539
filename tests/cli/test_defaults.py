"""What a user gets without asking: features, weights, the signal, and the models compared."""

from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics as sk

from hepnets import workflows
from hepnets.jets.taggers import MODELS

LINEAR = ("--model", "linear", "--epochs", 20, "--quiet")


def test_weights_in_other_units_for_each_class_change_nothing(hepnets, demo):
    x, y = demo
    scores = {}
    for name, weights in (("even", np.ones(len(y))), ("uneven", np.where(y, 10, 0.001))):
        np.savez(f"{name}.npz", X=x, y=y, genWeight=weights, event=np.arange(len(y)))
        shown = hepnets("jets", "train", f"{name}.npz", *LINEAR, "--out", name).out
        run = workflows.open_run(name)
        scores[name] = run.predict(run.read("uneven.npz" if scores else "even.npz"))["score_1"]
    np.testing.assert_allclose(scores["uneven"], scores["even"], atol=1e-4)
    for text in (shown, Path("uneven/report.html").read_text()):
        assert "Features: momenta" in text
        assert "Weights: genWeight; the classes are balanced" in text
        assert "Signal: quark" in text

    def accuracy(*options):
        hepnets("evaluate", "uneven", "uneven.npz", "--out", "e", "--overwrite", *options)
        return pytest.approx(hepnets.json("e/metrics.json")["accuracy"])

    right = (scores["uneven"] > 0.5) == y
    assert accuracy() == sk.balanced_accuracy_score(y, scores["uneven"] > 0.5)
    assert accuracy("--balance", "none") == np.average(right, weights=weights)
    assert accuracy("--balance", "none", "--weight", "none") == right.mean()


@pytest.mark.parametrize(
    ("names", "options", "signal"),
    [
        (["sig", "multijet"], [], "sig"),
        (["top", "QCD_HT700"], [], "top"),
        (["signal", "ttbar"], [], "signal"),
        (["ttH", "ttZ"], ["--signal", "tth"], "ttH"),
        (["ttH", "ttZ"], [], None),
    ],
)
def test_the_signal(hepnets, demo, jet_run, names, options, signal):
    # The run's classes are renamed, which spares a training for each pair of names.
    for path in ("run.json", "model/tagger.json", "model/model.keras"):
        content = (jet_run / path).read_bytes()
        for old, new in zip((b'"gluon"', b'"quark"'), names, strict=True):
            content = content.replace(old, f'"{new}"'.encode()) if "json" in path else content
        Path("run", path).parent.mkdir(parents=True, exist_ok=True)
        Path("run", path).write_bytes(content)
    np.savez("test.npz", X=demo[0], y=np.array(names)[demo[1].astype(int)])
    shown = hepnets("evaluate", "run", "test.npz", "--out", "e", *options).out
    metrics = hepnets.json("e/metrics.json")
    if signal:
        assert f"Signal: {signal}\n" in shown
        assert metrics["rejection_50"] == metrics["classes"][signal]["rejection_50"]
    else:
        assert "ttZ rejection at 50% ttH" in shown
        assert "ttH rejection at 50% ttZ" in shown


def test_a_signal_is_checked_before_the_training_and_kept(hepnets, demo):
    np.savez("d.npz", X=demo[0], y=demo[1])
    train = ("jets", "train", "d.npz", *LINEAR, "--out", "run")
    assert "did you mean 'gluon'" in hepnets.refusal(*train, "--signal", "gluons")
    assert "did you mean 'none'" in hepnets.refusal(*train, "--balance", "non")
    assert "Signal: gluon" in hepnets(*train, "--signal", "gluon", "--balance", "none").out
    judged = workflows.open_run("run").judge(workflows.open_run("run").read("d.npz", True))
    assert (judged.metrics["signal"], judged.metrics["balance"]) == ("gluon", "none")


def test_compare_checks_every_model_before_it_trains_any(hepnets, demo, monkeypatch):
    two = {name: MODELS[name] for name in ("linear", "pfn-id")}
    monkeypatch.setattr("hepnets.jets.task.models", lambda: two)
    np.savez("d.npz", X=demo[0][..., :3], y=demo[1])
    np.savez("coded.npz", X=demo[0], y=demo[1])
    compare = ("jets", "compare", "--epochs", 1, "--quiet", "--out", "c")
    for files in (["d.npz"], ["coded.npz", "--test", "d.npz"]):
        refusal = hepnets.refusal(*compare, *files, "--models", "linear,pfn-id")
        assert "lacks pdg_id, which the pfn-id model needs" in refusal
        assert not Path("c").exists()
    assert "Left out pfn-id: the sample lacks pdg_id" in hepnets(*compare, "d.npz").out
    assert list(hepnets.json("c/metrics.json")) == ["linear"]
