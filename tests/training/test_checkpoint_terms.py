"""A checkpoint serves the training that wrote it, and no other."""

import json
from dataclasses import replace

import keras
import numpy as np
import pytest
from numpy.testing import assert_equal

from hepnets import InputError, Recipe, jets, muons
from hepnets.jets.taggers import Tagger
from hepnets.muons import models
from hepnets.training import checkpoints, terms
from hepnets.training.batches import Examples, Labelled
from hepnets.training.fit import fit_network
from hepnets.training.protocols import TrainingOptions
from hepnets.training.streams import spool, stored

X = np.random.default_rng(0).normal(size=(3000, 5, 3)).astype("float32")
Y, WEIGHTS = (X[:, 0, :1] > 0).astype("float32"), np.ones(len(X))
RECIPE = Recipe(
    loss="mse",
    optimizer=keras.optimizers.Adam,
    learning_rate=0.01,
    epochs=1,
    batch_size=1000,
    cool_down=0,
)


def examples(x=X, y=Y, weights=WEIGHTS):
    return Examples.in_memory(len(x), Labelled(lambda rows: x[rows], y, weights))


def with_last(values, change):
    changed = values.copy()
    changed.flat[-1] = change(changed.flat[-1])
    return changed


def network(activation="relu", dropout=0.1):
    given, layers = keras.Input((5, 3)), keras.layers
    hidden = layers.Dropout(dropout)(layers.Dense(4, activation)(layers.Flatten()(given)))
    return keras.Model(given, layers.Dense(1)(keras.ops.relu(hidden)), name="net")


def fitted(folder, model=None, train=None, validation=None, recipe=(), **options):
    model, recipe = model or network(), replace(RECIPE, **dict(recipe))
    options = TrainingOptions(progress=False, checkpoints=folder, **options)
    history = fit_network(model, train or examples(), validation or examples(), recipe, options)
    return model, history


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkpoints")
    return folder, *fitted(folder)


def trained_elsewhere():
    model = network()
    model.layers[-1].bias.assign([0.3])
    return model


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"train": examples(X[1:], Y[1:])}, r"training data \(rows\)"),
        ({"train": examples(x=with_last(X, lambda v: v + 0.1))}, r"training data \(inputs\)"),
        ({"train": examples(x=X[:, ::-1])}, r"training data \(inputs\)"),
        ({"train": examples(y=with_last(Y, lambda v: 1 - v))}, r"training data \(labels\)"),
        ({"train": examples(y=Y[::-1])}, r"training data \(labels\)"),
        ({"train": examples(weights=with_last(WEIGHTS, lambda v: 1.1))}, r"training data \(weig"),
        ({"validation": examples(x=1.001 * X)}, r"validation data \(inputs\)"),
        ({"epochs": 2}, r"epochs \(1, not 2\)"),
        ({"batch_size": 1001}, "batch size"),
        ({"max_minutes": 5}, "time limit"),
        ({"seed": 1}, "seed"),
        ({"bfloat16": True}, "bfloat16"),
        ({"model": lambda: network(activation="tanh")}, "model settings"),
        ({"model": lambda: network(dropout=0.2)}, "model settings"),
        ({"model": trained_elsewhere}, "starting weights"),
        ({"recipe": {"optimizer": lambda _: keras.optimizers.Adam(0.0101)}}, "learning rate"),
        ({"recipe": {"optimizer": lambda _: keras.optimizers.Adam(0.01, 0.8)}}, "optimizer"),
        ({"recipe": {"cool_down": 0.5}}, "schedule of the rate"),
        ({"recipe": {"loss": "mae"}}, "loss"),
        ({"recipe": {"loss_weights": 2.0}}, "loss weights"),
    ],
)
def test_another_training_is_refused_with_the_cause(first, change, cause):
    folder, before = first[0], (first[0] / "net.npz").read_bytes()
    change = {name: value() if name == "model" else value for name, value in change.items()}
    with pytest.raises(InputError, match=rf"net\.npz is of a training with other {cause}"):
        fitted(folder, **change)
    assert (folder / "net.npz").read_bytes() == before


def test_the_same_training_is_known_again(first):
    """With other names and initial weights, with another CPU's last bits, or as the same object."""
    folder, model, history = first
    weights = model.get_weights()
    for same in ({}, {"train": examples(x=np.nextafter(X, np.inf))}, {"model": model}):
        again, its_history = fitted(folder, **same)
        assert_equal((its_history, again.get_weights()), (history, weights))


def test_a_checkpoint_that_records_no_data_is_refused(first, tmp_path):
    with np.load(first[0] / "net.npz") as saved:
        notes = json.loads(saved["notes"].item()) | {"terms": {"rows": [3000, 3000], "epochs": 1}}
        np.savez(tmp_path / "net.npz", **dict(saved) | {"notes": json.dumps(notes)})
    with pytest.raises(InputError, match="another version of hepnets; delete it"):
        fitted(tmp_path)


def test_a_steered_training_starts_anew(tmp_path):
    fitted(tmp_path, recipe={"steer": lambda done: None})
    assert checkpoints.seconds_trained(tmp_path) == 0


def test_neither_blocks_nor_padding_change_the_sketch(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "_WINDOW_BYTES", 1 << 20)
    stream = jets.stream(jets.DEMO_SAMPLE).stored()
    assert len(stream.blocks()) > 2

    def sketch(rows, slots):
        def labelled(block):
            return Labelled(
                lambda at: block.pad([block.pt_gev, block.phi], at, slots), block.labels
            )

        return terms.sketch(Examples(rows, labelled))

    assert not list(terms.differences(sketch(stream, 160), sketch(stored(stream.load()), 256)))


def test_a_tagger_and_a_muon_network_refuse_other_data_and_rates(tmp_path):
    options = TrainingOptions(epochs=1, progress=False, checkpoints=tmp_path)
    sample, tracks = jets.read(jets.DEMO_SAMPLE)[:600], muons.simulate(600)
    for data, build in (
        (sample, lambda rows, **settings: Tagger.build("linear", rows, **settings)),
        (tracks, lambda rows, **settings: models.build("compact", rows, settings)),
    ):
        one, other, validation = data[:200], data[200:400], data[400:]
        history = build(one).fit(one, validation, options)
        assert build(one).fit(one, validation, options) == history
        with pytest.raises(InputError, match="other training data"):
            build(other).fit(other, validation, options)
        with pytest.raises(InputError, match="other learning rate"):
            build(one, learning_rate=0.0123).fit(one, validation, options)
