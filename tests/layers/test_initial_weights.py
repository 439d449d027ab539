import keras
import numpy as np
import pytest
from scipy.stats import ks_2samp

from hepnets.runtime.initial_weights import weights_drawn_on_host


@pytest.mark.parametrize("name", ["he_uniform", "he_normal", "glorot_uniform"])
def test_the_distributions_are_those_of_keras(name):
    shape = (3, 3, 50, 200)
    with weights_drawn_on_host():
        ours = keras.initializers.get(name)(shape)
    expected = keras.initializers.get(name)(shape)
    assert ours.dtype == expected.dtype
    assert ks_2samp(np.ravel(ours), np.ravel(expected)).statistic < 0.02


def test_an_initialiser_with_a_seed_gives_the_numbers_of_keras():
    initializer = keras.initializers.HeUniform(seed=1)
    with weights_drawn_on_host():
        ours = initializer((3, 4))
    np.testing.assert_array_equal(ours, initializer((3, 4)))
