from dataclasses import replace

import keras
import numpy as np
import pytest
from numpy.testing import assert_allclose

from hepnets import InputError, Recipe
from hepnets.training import checkpoints
from hepnets.training.batches import Examples, Labelled
from hepnets.training.fit import fit_network
from hepnets.training.inference import CompiledModel
from hepnets.training.protocols import TrainingOptions

X = np.random.default_rng(0).normal(size=(96, 3)).astype("float32")
Y = X @ np.array([[1.0], [-2.0], [0.5]], "float32")
EXAMPLES = Examples.in_memory(len(X), Labelled(lambda rows: X[rows], Y))
SGD = Recipe(
    loss="mse",
    optimizer=keras.optimizers.SGD,
    learning_rate=0.1,
    epochs=2,
    batch_size=96,
    cool_down=0,
)


def linear_model():
    x = keras.Input((3,))
    return keras.Model(x, keras.layers.Dense(1, use_bias=False, kernel_initializer="zeros")(x))


def fitted(recipe):
    model = linear_model()
    fit_network(model, EXAMPLES, EXAMPLES, recipe, TrainingOptions(progress=False))
    return model


def gradient_descent(rates):
    kernel = np.zeros((3, 1))
    for rate in rates:
        kernel -= rate * 2 * X.T @ (X @ kernel - Y) / len(X)
    return kernel


@pytest.mark.parametrize("tile_rows", [None, 32, 20])
def test_tiles_add_up_to_the_whole_batch_s_step(tile_rows):
    model = fitted(replace(SGD, tile_rows=tile_rows))
    assert_allclose(model.get_weights()[0], gradient_descent([0.1, 0.1]), rtol=1e-5)


def test_cores_take_the_same_steps_as_one(monkeypatch):
    for module in ("training.steps", "runtime.core_steps"):
        monkeypatch.setattr(f"hepnets.{module}.usable_cores", lambda: 2)
    x, y = np.tile(X, (3, 1))[:-1], np.tile(Y, (3, 1))[:-1]
    examples = Examples.in_memory(len(x), Labelled(lambda rows: x[rows], y))
    results = []
    for core_rows in (None, 20):
        model, recipe = linear_model(), replace(SGD, rows_per_call=300, core_rows=core_rows)
        history = fit_network(model, examples, examples, recipe, TrainingOptions(progress=False))
        results.append([*history["loss"], *history["val_loss"], *model.get_weights()[0][:, 0]])
    assert_allclose(*results, rtol=1e-4)


def test_many_steps_a_call_are_all_taken():
    model = fitted(replace(SGD, learning_rate=0.2, batch_size=8, rows_per_call=32))
    assert model.optimizer.iterations == 24
    assert_allclose(model.get_weights()[0][:, 0], [1, -2, 0.5], atol=0.01)


def test_cooling_down_lowers_the_rate_in_a_straight_line():
    model = fitted(replace(SGD, epochs=8, cool_down=0.5))
    expected = gradient_descent([0.1] * 4 + [0.0875, 0.0625, 0.0375, 0.0125])
    assert_allclose(model.get_weights()[0], expected, rtol=1e-5)


def test_the_cosine_is_keras_s_at_the_middle_of_each_step():
    model = fitted(replace(SGD, learning_rate=0.02, epochs=40, cosine=True))
    cosine = keras.optimizers.schedules.CosineDecay(0.0, 76, warmup_target=0.02, warmup_steps=4)
    expected = gradient_descent([float(cosine(step)) for step in range(1, 80, 2)])
    assert_allclose(model.get_weights()[0], expected, rtol=1e-4)


def test_the_rate_is_halved_on_a_plateau_and_the_best_epoch_is_kept():
    model = linear_model()
    worse_and_worse = Examples.in_memory(len(X), Labelled(lambda rows: X[rows], -Y))
    recipe = replace(SGD, epochs=6, halve_after=2)
    history = fit_network(model, EXAMPLES, worse_and_worse, recipe, TrainingOptions(progress=False))
    rates = [0.1, 0.1, 0.1, 0.05, 0.05, 0.025]
    expected = [np.mean((X @ gradient_descent(rates[:n]) + Y) ** 2) for n in range(1, 7)]
    assert_allclose(history["val_loss"], expected, rtol=1e-5)
    assert_allclose(model.get_weights()[0], gradient_descent([0.1]), rtol=1e-5)


def test_a_callback_can_change_the_weights_that_are_validated():
    model = linear_model()

    class Zeroing(keras.callbacks.Callback):
        def on_test_begin(self, logs=None):
            assert_allclose(model.get_weights()[0], gradient_descent([0.1]), rtol=1e-5)
            model.set_weights([np.zeros((3, 1))])

    options = TrainingOptions(epochs=1, progress=False, callbacks=[Zeroing()])
    history = fit_network(model, EXAMPLES, EXAMPLES, SGD, options)
    assert_allclose(history["val_loss"], [np.mean(Y**2)], rtol=1e-5)


class Killed(Exception):
    pass


def test_a_training_stopped_after_any_step_goes_on_as_if_it_had_not(tmp_path, monkeypatch):
    adam = Recipe(
        loss="mse",
        optimizer=keras.optimizers.Adam,
        learning_rate=0.3,
        epochs=3,
        batch_size=32,
        halve_after=1,
        cool_down=0.5,
    )

    def trained(folder, epochs=None):
        keras.utils.set_random_seed(0)
        layers = [keras.Input((3,)), keras.layers.Dropout(0.3), keras.layers.Dense(1)]
        model = keras.Sequential(layers, name="net")
        options = TrainingOptions(epochs, progress=False, checkpoints=folder)
        return fit_network(model, EXAMPLES, EXAMPLES, adam, options), model.get_weights()

    history, weights = trained(None)
    save, stops = checkpoints.Checkpoint.save, []

    def save_and_die(checkpoint, progress):
        save(checkpoint, progress)
        if not progress.finished:
            stops.append((progress.epoch, progress.call))
            raise Killed

    monkeypatch.setattr(checkpoints.Checkpoint, "save", save_and_die)
    for _ in range(9):
        with pytest.raises(Killed):
            trained(tmp_path)
    assert stops == [(epoch, call) for epoch in range(3) for call in (1, 2, 3)]
    for _ in ("the end", "after the end"):
        resumed_history, resumed_weights = trained(tmp_path)
        assert resumed_history == history
        assert all(map(np.array_equal, resumed_weights, weights))
    with pytest.raises(InputError, match="other epochs"):
        trained(tmp_path, epochs=4)


@pytest.mark.parametrize("small", [False, True])
def test_prediction_keeps_the_order_and_follows_the_weights(small):
    model = linear_model()
    compiled = CompiledModel(model, small)
    x = np.random.default_rng(1).normal(size=(1300, 3)).astype("float32")
    for scale in (1, 3):
        kernel = scale * np.array([[1], [2], [3]], "float32")
        model.set_weights([kernel])
        model.trainable = False
        for count in (0, 1, 5, 1300):
            predicted = compiled.predict(count, lambda rows: x[rows], 512)
            assert_allclose(predicted, x[:count] @ kernel, atol=1e-5)
            assert predicted.flags.writeable
