from types import SimpleNamespace

import keras
import numpy as np
import pytest

from hepnets.runtime.few_rows import FewRows


def test_keras_has_not_moved_a_variables_value():
    assert "'_value'" in repr(FewRows([keras.Variable(np.ones(2))], lambda: None).read)


@pytest.mark.parametrize("is_moved", [False, True])
def test_it_compiles_anew_only_when_a_weight_changes(is_moved):
    weight, made = SimpleNamespace(value=2.0) if is_moved else keras.Variable(2.0), []

    def make():
        made.append(factor := float(weight.value))
        return lambda x: factor * x

    few = FewRows([weight], make)
    outputs = [few(1.0), few(2.0)]
    setattr(weight, "value", 3.0) if is_moved else weight.assign(3.0)
    assert ([*outputs, few(1.0)], made) == ([2, 4, 3], [2, 3])
