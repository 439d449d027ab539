from dataclasses import replace

import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from hepnets.training.batches import EvenBatches, Examples
from hepnets.training.fit import Recipe, fit_network
from hepnets.training.inference import CompiledModel
from hepnets.training.protocols import TrainingOptions

X = np.random.default_rng(0).normal(size=(96, 3)).astype("float32")
Y = X @ np.array([[1.0], [-2.0], [0.5]], "float32")
EXAMPLES = Examples(len(X), lambda rows: X[rows], Y)
SGD = Recipe("mse", lambda _: keras.optimizers.SGD(0.1), epochs=2, batch_size=96)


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


@given(st.integers(1, 200), st.integers(1, 20), st.integers(1, 5))
def test_batches_hold_every_row_once(count, size, parts):
    examples = Examples(count, lambda rows: rows, np.arange(count))
    batches = EvenBatches(examples, size * parts, shuffle_seed=0, parts=parts)
    batches.on_epoch_begin()
    rows, targets, weights = (
        np.stack(a) for a in zip(*map(batches.__getitem__, range(len(batches))), strict=True)
    )
    assert rows.shape[1] % parts == 0 and rows.shape[1] <= size * parts
    assert_array_equal(rows, targets)
    assert sorted(rows[weights > 0]) == list(range(count))
    assert weights.mean() == pytest.approx(1)


@pytest.mark.parametrize("tile_rows", [None, 32, 20])
def test_tiles_add_up_to_the_whole_batch_s_step(tile_rows):
    model = fitted(replace(SGD, tile_rows=tile_rows))
    assert_allclose(model.get_weights()[0], gradient_descent([0.1, 0.1]), rtol=1e-5)


def test_many_steps_a_call_are_as_many_as_the_optimizer_was_promised():
    promised = []

    def optimizer(steps):
        promised.append(steps)
        return keras.optimizers.SGD(0.2)

    model = fitted(replace(SGD, optimizer=optimizer, batch_size=8, rows_per_call=32))
    assert promised == [24] == [int(model.optimizer.iterations)]
    assert_allclose(model.get_weights()[0][:, 0], [1, -2, 0.5], atol=0.01)


def test_cooling_down_lowers_the_rate_in_a_straight_line():
    model = fitted(replace(SGD, epochs=8, cool_down=0.5))
    expected = gradient_descent([0.1] * 5 + [0.075, 0.05, 0.025])
    assert_allclose(model.get_weights()[0], expected, rtol=1e-5)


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
