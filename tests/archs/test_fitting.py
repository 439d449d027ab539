import itertools
from unittest.mock import create_autospec

import keras
import numpy as np
import pytest
from scipy.special import log_softmax

import hepnets
from hepnets import InputError
from hepnets.archs.fitting.batches import array_batches
from hepnets.archs.fitting.checks import CheckedArrays
from hepnets.archs.fitting.feeds import Feed
from hepnets.training.divergence import TrainingDiverged


def row_losses(model, x, y):
    return -log_softmax(model.predict(x, logits=True).astype(float), axis=1)[np.arange(len(y)), y]


def frozen(dnn, **options):
    return dnn(optimizer=keras.optimizers.SGD(0.0), **options)


def test_training_equals_plain_keras(dnn, rows):
    x, y = rows
    model = dnn()
    plain = keras.Sequential(
        [keras.Input((3,)), keras.layers.Dense(8, "relu"), keras.layers.Dense(2, "softmax")]
    )
    plain.set_weights(model.get_weights())
    plain.compile("adam", "categorical_crossentropy", metrics=["accuracy"])
    options = {"epochs": 2, "batch_size": 20, "shuffle": False, "validation_split": 0.3}
    options |= {"sample_weight": np.linspace(0, 2, 64), "verbose": 0}
    history = model.fit(x, y, **options).history
    for name, values in plain.fit(x, np.eye(2)[y], **options).history.items():
        np.testing.assert_allclose(history[name], values, rtol=1e-4)
    assert (history["acc"], history["val_acc"]) == (history["accuracy"], history["val_accuracy"])


def test_class_and_sample_weights_multiply(dnn, rows):
    x, y = rows
    model, weights = frozen(dnn), np.linspace(0, 2, 64)
    expected = np.mean(row_losses(model, x, y) * weights * np.where(y, 3, 1))
    arrays = {"x": x, "y": y, "sample_weight": weights}
    for data in (arrays, {"x": itertools.repeat((x, y, weights)), "steps_per_epoch": 2}):
        history = model.fit(**data, class_weight={1: 3}, verbose=0).history
        assert history["loss"][0] == pytest.approx(expected, rel=1e-4)


def test_a_keras_dataset_is_checked_and_told_of_epochs(dnn, rows):
    x, y = rows

    class Halves(keras.utils.PyDataset):
        epochs = 0

        def __len__(self):
            return 2

        def __getitem__(self, index):
            return x[index::2], y[index::2]

        def on_epoch_end(self):
            self.epochs += 1

    model, data = frozen(dnn), Halves()
    history = model.fit(data, validation_data=Halves(), epochs=2, verbose=0, workers=1).history
    assert history["val_loss"][1] == pytest.approx(row_losses(model, x, y).mean(), rel=1e-4)
    assert data.epochs >= 2
    np.testing.assert_allclose(model.predict(data)[32:], model.predict(x[1::2]), atol=1e-6)
    x[3, 1] = np.nan
    with pytest.raises(InputError, match=r"batch 1: x\[1, 1\] is nan"):
        model.fit(data, verbose=0)
    with pytest.raises(InputError, match=r"batch 0: x\[3, 1\] is nan"):
        model.predict(itertools.repeat(x), steps=2)


class DatasetV2(list):
    """Stands in for TensorFlow's data set, which is known by the name of its class."""


def test_another_librarys_data_set_goes_to_keras_unread(dnn, rows, monkeypatch):
    x, y = rows
    model, batches = dnn(), DatasetV2(zip(np.split(x, 4), np.split(y, 4), strict=True))
    np.testing.assert_allclose(model.predict(batches), model.predict(x), atol=1e-6)

    fit, evaluate = (create_autospec(method) for method in (keras.Model.fit, keras.Model.evaluate))
    monkeypatch.setattr(type(model.model), "fit", fit)
    monkeypatch.setattr(type(model.model), "evaluate", evaluate)
    model.fit(batches, validation_data=batches, class_weight={1: 3})
    given = fit.call_args.kwargs
    assert given["x"] is given["validation_data"] is batches
    assert (given["class_weight"], given["shuffle"]) == ({1: 3}, False)
    model.evaluate(batches)
    assert evaluate.call_args.args[1] is batches


def test_each_pass_has_every_row_once_in_a_new_order(dnn):
    model, numbers = dnn(loss="dice").model, np.arange(700)
    feed = Feed(700, lambda rows: numbers[rows], 1)
    data = CheckedArrays(feed, numbers, None, range(100, 700))
    shuffled = array_batches(data, model, 128, shuffle=True)
    first, second = ([x for x, _ in shuffled] for _ in range(2))
    assert list(map(len, first)) == [128, 128, 128, 128, 88]
    assert sorted(np.hstack(first)) == sorted(np.hstack(second)) == list(data.rows)
    assert len(np.intersect1d(first[0], second[0])) < 50
    assert np.hstack([x for x, _ in array_batches(data, model, 128)]).tolist() == list(data.rows)


@pytest.mark.parametrize(
    "loss",
    ["categorical_crossentropy", keras.losses.SparseCategoricalCrossentropy()],
)
def test_a_saturated_softmax_has_its_true_loss(dnn, rows, loss):
    x, y = 1000 * rows[0], rows[1]
    model = dnn(loss=loss)
    y = np.where(np.arange(64) % 2, y, 1 - y)
    assert model.evaluate(x, y, verbose=0)[0] == pytest.approx(row_losses(model, x, y).mean(), 1e-4)


def test_a_custom_loss_gets_its_labels_untouched(dnn, rows):
    x, y = rows

    def weighted(labels, output):
        return labels[:, 1] * (labels[:, 0] - output[:, 0]) ** 2

    model = dnn(loss=weighted, output_dim=1, output_act="sigmoid", metrics=[])
    expected = np.mean(2 * (y - model.predict(x)[:, 0]) ** 2)
    loss = model.evaluate(x, np.c_[y, np.full(64, 2)], verbose=0)
    assert loss == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("options", "labels", "message"),
    [
        ({}, np.r_[np.zeros(63), np.nan], r"y\[63\] is nan"),
        ({}, np.r_[0, 2, np.zeros(62)], r"y\[1\] is 2; expected a class number from 0 to 1"),
        ({}, np.zeros(60), "y has 60 rows, but x has 64"),
        ({}, np.zeros((64, 3)), r"expected \(rows, 2\)"),
        ({"loss": "mse"}, np.zeros((64, 1)), r"expected \(rows, 2\)"),
        ({"loss": "binary_crossentropy"}, np.zeros(64), r"expected \(rows, 2\)"),
        ({"loss": "mse", "output_dim": 1, "output_act": None}, np.zeros((64, 2)), r"\(rows, 1\)"),
    ],
)
def test_bad_labels(dnn, rows, options, labels, message):
    with pytest.raises(InputError, match=message):
        dnn(**options).fit(rows[0], labels)


def test_a_misspelt_argument(dnn, rows):
    with pytest.raises(InputError, match="did you mean 'epochs'"):
        dnn().fit(*rows, nb_epochs=2)


def test_without_validation_the_training_loss_is_followed(dnn, rows, tmp_path):
    model = frozen(dnn, filepath=tmp_path / "best", patience=2, earlystop_opts={"min_delta": 0.01})
    assert len(model.fit(*rows, epochs=20, verbose=0).epoch) == 3
    assert np.array_equal(
        hepnets.load_model(tmp_path / "best").predict(rows[0]), model.predict(rows[0])
    )


def test_monitors_must_exist(dnn, rows):
    with pytest.raises(InputError, match="'val_loss' without validation data"):
        dnn().fit(*rows, callbacks=[keras.callbacks.EarlyStopping()])
    with pytest.raises(InputError, match="unknown quantity to monitor 'val_auc'"):
        model = dnn(patience=1, earlystop_opts={"monitor": "val_auc"})
        model.fit(*rows, validation_split=0.5, verbose=0)


def test_val_acc_can_be_monitored_and_callbacks_are_left_alone(dnn, rows, tmp_path):
    callbacks = [keras.callbacks.EarlyStopping("val_acc", patience=1)]
    model = frozen(
        dnn, filepath=tmp_path / "{val_acc:.2f}.h5", modelcheck_opts={"monitor": "val_acc"}
    )
    history = model.fit(*rows, validation_split=0.5, epochs=9, callbacks=callbacks, verbose=0)
    assert len(history.epoch) == 2
    assert len(callbacks) == 1
    assert [path.name for path in tmp_path.iterdir()] == [f"{history.history['val_acc'][0]:.2f}.h5"]


@pytest.mark.parametrize("reloaded", [False, True])
def test_a_second_fit_must_beat_the_checkpoint_on_its_own_data(dnn, rows, tmp_path, reloaded):
    x, y = rows
    path = tmp_path / "best.h5"
    model = dnn(filepath=path, optimizer=keras.optimizers.Adam(0.05))
    model.fit(x, y, validation_data=(x, y), epochs=10, verbose=0)
    good = path.read_bytes()
    model = hepnets.load_model(path, filepath=path) if reloaded else model
    model.save(tmp_path / "copy")

    # Without momentum from the first fit, every step on the wrong labels does harm.
    model.compile(optimizer=keras.optimizers.SGD(0.5))
    model.fit(
        x, 1 - y, validation_data=itertools.repeat((x, y)), validation_steps=1, epochs=3, verbose=0
    )
    assert path.read_bytes() == good
    # On other validation data the old score is no longer the one to beat.
    model.fit(x, 1 - y, validation_data=(x, 1 - y), verbose=0)
    assert path.read_bytes() != good


@pytest.mark.parametrize("best_only", [True, False])
def test_divergence_raises_and_keeps_the_checkpoint(dnn, rows, tmp_path, best_only):
    ruin = keras.callbacks.LearningRateScheduler(lambda epoch: 1e-3 if epoch < 2 else float("inf"))
    model = dnn(filepath=tmp_path / "m", modelcheck_opts={"save_best_only": best_only})
    with pytest.raises(TrainingDiverged, match="epoch 3"):
        model.fit(*rows, epochs=5, batch_size=64, callbacks=[ruin], verbose=0)
    assert np.isfinite(hepnets.load_model(tmp_path / "m").predict(rows[0])).all()


def test_epochs_without_validation_save_nothing(dnn, rows, tmp_path):
    model = dnn(filepath=tmp_path / "{epoch}")
    model.fit(*rows, validation_split=0.5, validation_freq=2, epochs=3, verbose=0)
    assert [path.name for path in tmp_path.iterdir()] == ["2"]


@pytest.mark.parametrize(
    "options",
    [
        {"monitor": "accuracy"},
        {"monitor": "loss", "mode": "max", "initial_value_threshold": 0.1},
        {"monitor": "accuracy", "save_freq": 3},
        {"save_best_only": False, "save_freq": 3},
    ],
)
def test_fit_saves_when_kerass_callback_does(dnn, rows, tmp_path, options):
    name = "{epoch}-{batch}.weights.h5" if "save_freq" in options else "{epoch}.weights.h5"
    options = {"save_best_only": True, "save_weights_only": True, **options}
    model = dnn(filepath=tmp_path / "ours" / name, modelcheck_opts=options)
    callback = keras.callbacks.ModelCheckpoint(tmp_path / "keras" / name, **options)
    model.fit(*rows, epochs=4, callbacks=[callback], verbose=0)
    ours, expected = ({path.name for path in (tmp_path / f).iterdir()} for f in ("ours", "keras"))
    assert ours == expected


def test_the_seed_decides_the_result(dnn, rows):
    def trained(seed):
        keras.utils.set_random_seed(seed)
        model = dnn(dropouts=0.2)
        return model.fit(*rows, epochs=2, verbose=0).history["loss"]

    assert trained(1) == trained(1) != trained(2)


def test_several_steps_per_execution_train_as_single_ones_do(pfn, jets):
    _, angles, labels = jets
    small = {"Phi_sizes": (3,), "F_sizes": (), "optimizer": "sgd"}
    single, several = pfn(**small), pfn(**small, compile_opts={"steps_per_execution": 2})
    several.model.set_weights(single.model.get_weights())
    for model in (single, several):
        model.fit(angles, labels, batch_size=12, shuffle=False, verbose=0)
    np.testing.assert_allclose(several.predict(angles), single.predict(angles), atol=1e-5)
