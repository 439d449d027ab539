"""These fail when Keras changes what `runtime.keras_internals` relies on."""

import inspect

import jax
import keras
import numpy as np
import pytest

from hepnets.archs import PFN
from hepnets.runtime import core_steps, keras_internals

X, Y = np.linspace(0, 1, 64 * 3, dtype="f").reshape(64, 3), np.ones((64, 1), "f")


@pytest.fixture
def model():
    given = keras.Input((3,))
    model = keras.Model(given, keras.layers.Dense(1, use_bias=False)(given))
    model.compile(keras.optimizers.SGD(0.0), "mse")
    model.train_on_batch(X, Y)
    return model


def state_of(model):
    groups = model.trainable_variables, [], model.optimizer.variables, model.metrics_variables
    return tuple([variable.numpy() for variable in group] for group in groups)


def test_the_trainer_is_known(model):
    assert keras_internals.trainer_is_known(model), (
        f"Keras {keras.__version__} has changed its JAX trainer. Training is still right, but "
        "slower until runtime/keras_internals.py follows."
    )


def test_the_gradients_are_those_of_the_loss(model):
    errors = X @ model.get_weights()[0] - Y
    (gradient,), loss, y_pred, _ = jax.jit(
        lambda state: keras_internals.loss_gradients(model, state, (X, Y, None))
    )(state_of(model))
    np.testing.assert_allclose(gradient, 2 * X.T @ errors / len(X), rtol=1e-5)
    np.testing.assert_allclose(y_pred, errors + Y, atol=1e-6)
    assert loss == pytest.approx(np.mean(errors**2), rel=1e-5)


def test_fit_calls_the_step_that_replaces_its_own(model):
    sizes = []

    def step(state, batch):
        sizes.append(len(batch[0]))
        return {"loss": 0.0}, state

    keras_internals.replace_step(model, step)
    model.fit(X, Y, batch_size=40, shuffle=False, verbose=0)
    assert sizes == [40, 24]


def test_with_a_changed_trainer_keras_takes_the_step(model, monkeypatch):
    monkeypatch.setattr(keras_internals, "_LOSS_ARGUMENTS", "(others)")
    monkeypatch.setattr(core_steps, "usable_cores", lambda: 2)
    assert core_steps.StepByCore(model, lambda *_: "whole")(state_of(model), (X, Y)) == "whole"

    pfn = PFN(input_dim=1, Phi_sizes=(), F_sizes=(), optimizer="sgd", summary=False)
    first, second = pfn.fit(X[..., None], np.ones(64), epochs=2, verbose=0).history["loss"]
    assert second < first
    assert inspect.getmodule(pfn.model.train_function).__name__.startswith("keras.")
