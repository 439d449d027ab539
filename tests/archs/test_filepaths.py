"""What `fit` writes: refused before training if it cannot be, and never an older model's."""

import pickle

import keras
import numpy as np
import pytest

import hepnets
from hepnets import InputError
from hepnets.archs import LinearClassifier


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def same_weights(first, second):
    return all(map(np.array_equal, first.get_weights(), second.get_weights()))


@pytest.mark.parametrize(
    ("path", "message"),
    [
        (".", "is a folder"),
        ("file/below", "cannot write"),
        ("broken_link/model", "cannot write"),
        ("new/" + "x" * 300, "too long"),
        ("model{", "cannot be filled in"),
        ("model{}", "cannot be filled in"),
        ("{val_loss}", "without validating"),
    ],
)
def test_a_bad_path_is_refused_before_training(dnn, rows, tmp_path, path, message):
    (tmp_path / "file").touch()
    (tmp_path / "broken_link").symlink_to("absent")
    for options in (
        {"filepath": path},
        {"filepath": path, "save_while_training": False},
        {"modelcheck_opts": {"filepath": path}},
    ):
        model = dnn(**options)
        with pytest.raises(InputError, match=f"filepath.*{message}"):
            model.fit(*rows)
        assert int(model.optimizer.iterations.numpy()) == 0
    assert {entry.name for entry in tmp_path.iterdir()} == {"file", "broken_link"}


def test_a_misspelt_quantity_and_the_users_own_checkpoint(dnn, rows, tmp_path):
    (tmp_path / "file").touch()
    model = dnn(filepath="{acuracy:.2f}", save_while_training=False)
    with pytest.raises(InputError, match="did you mean 'accuracy'"):
        model.fit(*rows)
    model.filepath = None
    with pytest.raises(InputError, match="cannot write file/"):
        model.fit(*rows, callbacks=[keras.callbacks.ModelCheckpoint("file/model.keras")])
    assert int(model.optimizer.iterations.numpy()) == 0
    with pytest.raises(InputError, match="is a folder"):
        LinearClassifier().save(tmp_path)


def test_an_empty_filepath_is_none(dnn, rows, tmp_path):
    model = dnn(filepath="")
    for model.save_while_training in (True, False):
        model.fit(*rows, verbose=0)
    assert not list(tmp_path.iterdir())


def test_paths_are_plain(dnn, rows, tmp_path):
    for bystander in ("a", "b", "1.h5"):
        (tmp_path / bystander).write_text("kept")
    model, other = dnn(), dnn()
    for model.filepath in ("a::b", "[1].h5", "s3://x::y/[*]?.keras", "folder/"):
        model.fit(*rows, verbose=0)
        assert same_weights(hepnets.load_model(model.filepath), model)
        model.save_weights(model.filepath)
        other.load_weights(model.filepath)
        assert same_weights(other, model)
    assert {(tmp_path / name).read_text() for name in ("a", "b", "1.h5")} == {"kept"}


def test_another_models_file_is_never_kept_as_the_best(dnn, rows):
    x, y = rows
    model, other = dnn(filepath="best", optimizer=keras.optimizers.SGD(0.5)), dnn()
    model.fit(x, y, validation_data=(x, y), epochs=5, verbose=0)
    other.save("best")
    model.fit(x, 1 - y, validation_data=(x, y), verbose=0)  # worse than its own first fit
    assert same_weights(hepnets.load_model("best"), model)

    other.save("best")
    model.fit(x, y, validation_data=(x, y), validation_freq=2, verbose=0)  # no epoch is judged
    assert same_weights(hepnets.load_model("best"), model)


def test_a_score_from_other_data_is_not_the_one_to_beat(dnn, rows):
    model = dnn(filepath="best", modelcheck_opts={"monitor": "own", "mode": "max"})
    for score in (0.9, 0.1):
        log = keras.callbacks.LambdaCallback(
            on_epoch_end=lambda _, logs, score=score: logs.update(own=score)
        )
        model.fit(*rows, callbacks=[log], verbose=0)
    assert same_weights(hepnets.load_model("best"), model)


def test_pickles(dnn, rows):
    used = dnn(filepath="best", patience=1)
    used.fit(*rows, verbose=0)
    expected = used.predict(rows[0])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(used)).predict(rows[0]), expected)

    later = pickle.loads(pickle.dumps(dnn(compile=False, loss="mse", optimizer="sgd")))
    later.compile()
    assert (later.loss, type(later.optimizer)) == ("mse", keras.optimizers.SGD)
    with pytest.raises(InputError, match="lambda cannot be pickled"):
        pickle.dumps(dnn(acts=lambda x: x))
