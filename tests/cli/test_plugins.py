"""Models that are defined outside the package."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from particle import Particle

from hepnets import InputError, Recipe, define_model, jets, load_plugin, muons, workflows
from hepnets.core import plugins
from hepnets.jets.taggers import MOMENTA, JetInputs, Tagger
from hepnets.muons import models
from hepnets.training.checkpoints import Checkpoint
from hepnets.training.definitions import DEFINED

EXAMPLE = Path(__file__).parents[2] / "examples" / "own_tagger.py"
QUICK = workflows.TrainingOptions(epochs=1, progress=False)
ONLY_MOMENTA = JetInputs(MOMENTA)


@pytest.fixture(autouse=True)
def _forget_own_models():
    yield
    for defined in DEFINED.values():
        for name in [name for name, one in defined.items() if not one.is_built_in]:
            del defined[name]
    sys.modules.pop("mine", None)


@pytest.fixture(scope="module")
def sample():
    return jets.read(jets.DEMO_SAMPLE)[:200]


def summed(sample):
    given = ONLY_MOMENTA.placeholders(sample)
    return keras.Model(given, keras.ops.sum(given["particles"], axis=1))


def test_the_example_resumes_compares_predicts_and_exports(hepnets, demo, monkeypatch):
    shutil.copy(EXAMPLE, "mine.py")
    np.savez("d.npz", X=demo[0], y=demo[1])
    common = ("d.npz", "--plugin", "mine.py", "--epochs", 2, "--quiet", "--set", "dropout=0.0")
    common += ("--set", "masses=true")
    train = ("jets", "train", *common, "--model", "mean-pfn", "--set", "activation=gelu")
    save = Checkpoint.save

    def save_and_stop(checkpoint, progress):
        save(checkpoint, progress)
        raise OSError("the node is going down")

    with monkeypatch.context() as patch:
        patch.setattr(Checkpoint, "save", save_and_stop)
        assert "going down" in hepnets.refusal(*train, "--out", "run")
    hepnets(*train, "--out", "run", "--resume")
    record = hepnets.json("run/run.json")
    assert (record["model"], record["settings"]["activation"]) == ("mean-pfn", "gelu")
    assert "mine" not in json.dumps(record)

    both = "mean-pfn:activation=gelu,linear"
    hepnets("jets", "compare", *common, "--models", both, "--out", "c")
    unbroken = hepnets.json("c/mean-pfn_activation=gelu/run.json")
    assert unbroken["history"] == record["history"]

    hepnets("predict", "run", "d.npz", "--plugin", "mine.py", "--out", "scores.csv")
    scores = np.genfromtxt("scores.csv", delimiter=",", names=True)["score_1"]
    runtime = pytest.importorskip("onnxruntime")
    hepnets("export", "run", "--plugin", "mine.py", "--to", "onnx", "--out", "m.onnx")
    particles = demo[0][:50].astype(np.float32)
    for code in np.unique(particles[..., 3][particles[..., 0] > 0]):
        mass_gev = (Particle.from_pdgid(int(code)).mass or 0) / 1000
        particles[..., 3][demo[0][:50, :, 3] == code] = mass_gev
    (exported,) = runtime.InferenceSession("m.onnx").run(["score_1"], {"particles": particles})
    assert_allclose(exported, scores[:50], atol=1e-5)

    # Neither the plugin beside the run nor its name in the saved model gets it imported.
    predict = ["predict", "run", "d.npz", "--out", "again.csv"]
    Path("mine.py").write_text("open('imported', 'w')")
    fresh = subprocess.run([sys.executable, "-m", "hepnets", *predict], capture_output=True)
    assert (fresh.returncode, Path("imported").exists()) == (1, False)
    assert b"'mean-pfn', which is not built in; name the plugin" in fresh.stderr


def test_a_muon_model_of_ones_own_gets_a_head_and_a_run(tmp_path):
    inputs = models.TrackInputs(road=True)

    def small(sample, *, width=8):
        given = inputs.placeholders(sample)
        flat = [keras.layers.Flatten()(given["hits"] / 1000), given["road"] / 100]
        return keras.Model(given, keras.layers.Dense(width)(keras.layers.concatenate(flat)))

    define_model("small", small, inputs=inputs, recipe=Recipe(epochs=3, learning_rate=0.02))
    assert models.settings("small") == {"width": 8, "learning_rate": 0.02}
    tracks = muons.simulate(1500)
    run = workflows.train("muons", tracks, tmp_path, model="small", settings={"width": 4})
    losses = run.record["history"]["val_loss"]
    assert len(losses) == 3 and losses[-1] < losses[0]
    columns = workflows.open_run(tmp_path).predict(tracks)
    assert list(columns) == ["pt", "pt_low", "pt_high", "charge"]
    assert_array_equal(columns["pt"], run.predict(tracks)["pt"])
    del DEFINED["muons"]["small"]
    with pytest.raises(InputError, match="'small', which is not built in"):
        workflows.open_run(tmp_path)


def test_masses_come_from_the_file_before_the_codes(sample):
    inputs = JetInputs([*MOMENTA, "mass_gev"])
    weighed = replace(sample, mass_gev=np.full_like(sample.pt_gev, 7))
    assert inputs.batches(weighed)(slice(1))["particles"][0, 0, 3] == 7
    with pytest.raises(InputError, match="lacks mass_gev, which the own model needs"):
        inputs.taken(replace(sample, pdg_id=None), "own")


def test_a_module_and_an_entry_point_are_plugins_too(tmp_path, monkeypatch):
    shutil.copy(EXAMPLE, tmp_path / "mine.py")
    monkeypatch.syspath_prepend(tmp_path)
    load_plugin("mine")
    del DEFINED["jets"]["mean-pfn"], sys.modules["mine"]

    (package := tmp_path / "mine-1.0.dist-info").mkdir()
    (package / "METADATA").write_text("Name: mine\nVersion: 1.0\n")
    (package / "entry_points.txt").write_text("[hepnets.models]\nbroken = gone\nmine = mine\n")
    plugins.load_installed_plugins.cache_clear()
    with pytest.warns(UserWarning, match="the installed plugin gone failed"):
        assert jets.taggers.default_settings("mean-pfn")["phi_sizes"] == [32, 32]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--plugin", "gone.py"], "gone.py: no such file"),
        (["--plugin", "gone.models"], "the plugin gone.models is no .py file"),
        (["--model", "mean-pfn"], "a model of your own needs --plugin"),
    ],
)
def test_a_missing_plugin_is_named(hepnets, words, message):
    assert message in hepnets.refusal("jets", "train", jets.DEMO_SAMPLE, "--out", "run", *words)


@pytest.mark.parametrize(
    ("name", "builder", "inputs", "message"),
    [
        ("flow", summed, ONLY_MOMENTA, "defined already"),
        ("a:b", summed, ONLY_MOMENTA, "cannot name a model"),
        ("all", summed, ONLY_MOMENTA, "cannot name a model"),
        ("own", summed, ["pt_gev"], "must be JetInputs or TrackInputs"),
        ("own", lambda sample, *, seed=1: None, ONLY_MOMENTA, "cannot have a setting 'seed'"),
        ("own", lambda sample, *, model="a": None, ONLY_MOMENTA, "cannot have a setting 'model'"),
        ("own", lambda sample, *, width: None, ONLY_MOMENTA, "width needs a default"),
    ],
)
def test_a_bad_definition_is_refused(name, builder, inputs, message):
    with pytest.raises(InputError, match=message):
        define_model(name, builder, inputs=inputs)


class Unregistered(keras.Layer):
    def call(self, particles):
        return keras.ops.sum(particles, axis=1)


def through(layer):
    def builder(sample):
        given = ONLY_MOMENTA.placeholders(sample)
        return keras.Model(given, layer()(given["particles"]))

    return builder


@pytest.mark.parametrize(
    ("builder", "inputs", "message"),
    [
        (lambda sample: None, ONLY_MOMENTA, "must give a keras.Model"),
        (summed, JetInputs([*MOMENTA, "pdg_id"]), "must take the placeholders of its inputs"),
        (through(keras.layers.Identity), ONLY_MOMENTA, r"must give \(rows, features\)"),
        (through(Unregistered), ONLY_MOMENTA, "would not open again.*Unregistered"),
        (through(lambda: keras.layers.Lambda(lambda x: x[:, 0])), ONLY_MOMENTA, "would not open"),
    ],
)
def test_what_would_fail_later_is_refused_before_the_training(sample, builder, inputs, message):
    define_model("own", builder, inputs=inputs)
    with pytest.raises(InputError, match=message):
        Tagger.build("own", sample)


def test_only_a_built_in_model_may_train_itself():
    with pytest.raises(InputError, match="must be a Keras network"):
        define_model("own", summed, inputs=ONLY_MOMENTA, trains_itself=True)
