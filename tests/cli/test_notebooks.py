"""The workflows as a notebook uses them: with rows in memory, and with Keras callbacks."""

import csv
from dataclasses import replace

import keras
import numpy as np
import pytest
from numpy.testing import assert_allclose

from hepnets import InputError, jets, muons, workflows
from hepnets.muons import models
from hepnets.workflows import Division, TrainingOptions

QUICK = TrainingOptions(epochs=1, progress=False)


@pytest.fixture(scope="module")
def sample():
    return replace(jets.read(jets.DEMO_SAMPLE)[:600], groups=np.arange(600) // 2)


@pytest.fixture(scope="module")
def run(sample, tmp_path_factory):
    named = replace(sample, class_names=("<b>gluon", "quark"))
    return workflows.train(
        "jets", named, tmp_path_factory.mktemp("run"), model="linear", options=QUICK
    )


def test_jets_in_memory_train_as_their_file_does(run, demo, tmp_path):
    np.savez(file := tmp_path / "d.npz", X=demo[0], y=demo[1], event=np.arange(600) // 2)
    reading = {"split_by": "event"}
    filed = workflows.train("jets", file, tmp_path, model="linear", reading=reading, options=QUICK)
    assert filed.record["split"] == run.record["split"]
    assert filed.record["history"] == run.record["history"]


def test_they_are_predicted_and_judged_too(run, sample, tmp_path):
    kept = replace(sample, class_names=("<b>gluon", "quark"), kept={"number": np.arange(600)})
    workflows.predict(run.folder, kept[::-1], tmp_path / "scores.csv")
    written = np.genfromtxt(tmp_path / "scores.csv", delimiter=",", names=True)
    assert written["number"].tolist() == list(range(599, -1, -1))
    assert_allclose(written["score_1"], run.predict(sample)["score_1"][::-1], atol=1e-6)
    with pytest.warns(UserWarning, match="the jets in memory was used in training"):
        workflows.evaluate(run.folder, kept, tmp_path)


def test_other_rows_in_memory_are_not_taken_for_a_finished_runs(run, sample):
    for rows in (sample[1:], sample):  # the run's classes have other names
        with pytest.raises(InputError, match="trained with other data"):
            workflows.train("jets", rows, run.folder, model="linear", options=QUICK, resume=True)


def test_a_finished_run_is_found_under_numpy_options(run, sample):
    named, options = (
        replace(sample, class_names=("<b>gluon", "quark")),
        replace(QUICK, seed=np.int64(0)),
    )
    again = workflows.train("jets", named, run.folder, model="linear", options=options, resume=True)
    assert again.record == run.record


def test_tracks_in_memory_with_test_tracks_and_a_bad_one(tmp_path):
    tracks = muons.simulate(900)
    tracks.truth[5, 0] = np.nan
    more = {"models": ["bdt"], "division": Division(test_files=tracks[600:]), "options": QUICK}
    with pytest.raises(InputError, match="the muons in memory, row 5: q/pT is NaN"):
        workflows.compare("muons", tracks[:600], tmp_path, **more)
    with pytest.warns(UserWarning, match="skipped 1 row"):
        workflows.compare("muons", tracks[:600], tmp_path, reading={"bad_rows": "skip"}, **more)
    record = workflows.open_run(tmp_path / "bdt").record
    assert (sum(record["split"]["rows"].values()), record["test_data"][0]["rows"]) == (599, 300)


def test_what_cannot_apply_to_them_is_refused(sample, tmp_path):
    with pytest.raises(InputError, match="expected files or Tracks, not Jets"):
        workflows.train("muons", sample, tmp_path)
    with pytest.raises(InputError, match="weight is an option for reading files"):
        workflows.train("jets", sample, tmp_path, reading={"weight": "w"})
    with pytest.raises(InputError, match="are the same data"):
        workflows.train("jets", sample, tmp_path, division=Division(test_files=sample))
    with pytest.raises(InputError, match="list of Keras callbacks"):
        TrainingOptions(callbacks=[print])


def test_a_run_shows_its_figures_and_keeps_text_as_text(run):
    shown = run._repr_html_()
    assert f"<td>AUC</td><td>{dict(run.headline.rows)['AUC']}</td>" in shown
    assert "&lt;b&gt;gluon" in shown and "<b>" not in shown
    assert repr(run) == f"<Run {run.folder}: linear, 20 parameters>"


def test_callbacks_see_the_training_and_can_stop_it(sample, tmp_path):
    weights = []

    class Watcher(keras.callbacks.Callback):
        def on_train_batch_end(self, batch, logs):
            weights.append(self.model.get_weights()[0])
            assert self.model.optimizer.learning_rate.numpy() > 0  # as W&B's logger reads it

    never_better = keras.callbacks.EarlyStopping(min_delta=10, patience=2)
    callbacks = [keras.callbacks.CSVLogger(tmp_path / "log.csv"), never_better, Watcher()]
    options = TrainingOptions(epochs=9, progress=False, callbacks=callbacks)
    run = workflows.train("jets", sample, tmp_path / "run", model="linear", options=options)
    with (tmp_path / "log.csv").open() as file:
        logged = [float(row["val_loss"]) for row in csv.DictReader(file)]
    assert len(logged) == 3
    assert logged == run.record["history"]["val_loss"]
    assert_allclose(weights[np.argmin(logged)], run.predictor.network.get_weights()[0])


def test_a_callbacks_learning_rate_outlasts_the_recipes_cooling():
    tracks = muons.simulate(300)
    network = models.build("compact", tracks)
    frozen = keras.callbacks.LearningRateScheduler(lambda epoch, rate: 0.0 if epoch == 1 else rate)
    history = network.fit(tracks, tracks, replace(QUICK, epochs=4, callbacks=[frozen]))
    assert len(set(history["val_loss"])) == 1
