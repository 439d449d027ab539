from pathlib import Path

import keras
import numpy as np
import pytest

from hepnets import jets, muons, workflows
from hepnets.errors import InputError
from hepnets.jets.taggers import Tagger

QUICK = workflows.TrainingOptions(epochs=1, progress=False)


def trained(files, out="run", options=QUICK, **more):
    division = workflows.Division(folds=3)
    return workflows.train(
        "jets", files, out, model="linear", options=options, division=division, **more
    )


@pytest.fixture
def seen(monkeypatch):
    """For each model in turn, the rows that it trained or validated on."""
    rows, fit = [], Tagger.fit

    def watched(self, train, validation, options):
        rows.append({row for part in (train, validation) for row in part.load().origins.row})
        return fit(self, train, validation, options)

    monkeypatch.setattr(Tagger, "fit", watched)
    return rows


def test_each_jet_is_scored_by_the_model_that_never_saw_it(hepnets, demo, seen):
    events = np.arange(600) // 2
    np.savez("jets.npz", X=demo[0], y=demo[1], event=events)
    run = trained("jets.npz")
    hepnets("predict", "run", "jets.npz", "--out", "scores.csv")
    written = np.genfromtxt("scores.csv", delimiter=",", names=True)
    assert written["fold"].tolist() == (events % 3).tolist()
    for fold, member in enumerate(workflows.open_run("run").predictor.members):
        own = events % 3 == fold
        assert seen[fold] == set(np.flatnonzero(~own))
        assert written["score_1"][own] == pytest.approx(
            member.predict(run.read("jets.npz"))["score_1"][own]
        )
    assert run.metrics["jets"] + run.record["split"]["rows"]["validation"] == 600

    np.savez("bare.npz", X=demo[0])
    assert "has no event numbers" in hepnets.refusal("predict", "run", "bare.npz", "--out", "b.csv")
    pytest.importorskip("onnxruntime")
    assert (
        "event number modulo 3" in hepnets("export", "run", "--to", "onnx", "--out", "t.onnx").out
    )
    assert sorted(path.name for path in Path().glob("*.onnx")) == [
        f"t_fold{k}.onnx" for k in range(3)
    ]


def test_without_event_numbers_a_skim_keeps_its_folds(hepnets, demo, seen):
    np.savez("jets.npz", X=demo[0], y=demo[1])
    run = trained("jets.npz")
    skim = np.arange(599, 0, -7)
    folds = run.predict(jets.Jets.from_arrays(*demo[0][skim].transpose(2, 0, 1)))["fold"]
    assert set(folds) == {0, 1, 2}
    assert not any(row in seen[fold] for row, fold in zip(skim, folds, strict=True))


def test_predict_takes_the_training_s_own_event_column(hepnets, demo):
    own = np.arange(600) // 4
    np.savez("jets.npz", X=demo[0], y=demo[1], event=np.arange(600), collision=own)
    run = trained("jets.npz", reading={"split_by": "collision"})
    assert run.predict(run.read("jets.npz"))["fold"].tolist() == (own % 3).tolist()


def test_resuming_goes_on_in_the_interrupted_fold(hepnets, demo):
    np.savez("jets.npz", X=demo[0], y=demo[1])
    epochs = []

    def count(epoch, logs):
        epochs.append(epoch)
        if len(epochs) == 2:
            raise KeyboardInterrupt

    counting = keras.callbacks.LambdaCallback(on_epoch_begin=count)
    options = workflows.TrainingOptions(epochs=1, progress=False, callbacks=[counting])
    with pytest.raises(KeyboardInterrupt):
        trained("jets.npz", options=options)
    resumed, whole = trained("jets.npz", options=options, resume=True), trained("jets.npz", "whole")
    assert len(epochs) == 4
    assert resumed.record["history"] == whole.record["history"]


def test_an_empty_fold_is_refused(hepnets, demo):
    np.savez("jets.npz", X=demo[0], y=demo[1], event=3 * np.arange(600))
    with pytest.raises(InputError, match="no training row is in fold 1"):
        trained("jets.npz")


@pytest.mark.usefixtures("few_trees")
def test_muons_have_folds_too(hepnets):
    muons.simulate_to_file("tracks.csv", 1500)
    hepnets("muons", "train", "tracks.csv", "--model", "bdt", "--folds", 2, "--out", "run")
    run, tracks = workflows.open_run("run"), muons.read("tracks.csv")
    folds = run.predict(tracks)["fold"]
    assert 0.4 < folds.mean() < 0.6
    assert run.predict(tracks[::-1])["fold"].tolist() == folds[::-1].tolist()
