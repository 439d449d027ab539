from types import SimpleNamespace

import jax
import keras
import numpy as np
import pytest

from hepnets.runtime import constant_weights, jax_internals
from hepnets.runtime.constant_weights import ConstantWeights


def test_keras_has_not_moved_a_variables_value():
    variable = keras.Variable(np.ones(2))
    assert variable._value is variable.value


@pytest.mark.parametrize("have_moved", [False, True])
def test_it_compiles_anew_only_when_a_weight_changes(monkeypatch, request, have_moved):
    weight, traced = keras.Variable(2.0), []
    if have_moved:
        weight = SimpleNamespace(value=2.0, assign=lambda value: setattr(weight, "value", value))
        monkeypatch.setattr(jax_internals, "find", lambda name: None)
    constant_weights._in_the_calling_thread.cache_clear()
    request.addfinalizer(constant_weights._in_the_calling_thread.cache_clear)

    scaled = ConstantWeights(lambda values, x: traced.append(1) or values[0] * x, [weight])
    outputs = [scaled.program()(x) for x in np.float32([1, 2])]
    weight.assign(3.0)
    outputs += [scaled.program()(np.float32(1)), scaled.program(one_core=True)(np.float32(2))]
    assert (list(map(float, outputs)), len(traced)) == ([2, 4, 3, 6], 3)
    if jax.default_backend() == "cpu":
        assert (outputs[0].devices() == {jax.devices()[0]}) == have_moved
