import jax
import keras
import numpy as np
import pytest

from hepnets.layers.convolution import Conv2D, MaxPooling2D


def value_and_gradients(layer, weights, images):
    def run(weights, images):
        with keras.StatelessScope(list(zip(layer.weights, weights, strict=True))):
            return layer(images, training=True)

    output, pull_back = jax.vjp(run, weights, images)
    return jax.tree.leaves([output, pull_back(jax.numpy.cos(output))])


@pytest.mark.parametrize("data_format", ["channels_last", "channels_first"])
@pytest.mark.parametrize(
    ("ours", "stock", "options"),
    [
        (Conv2D, keras.layers.Conv2D, {"filters": 3, "kernel_size": (3, 2)}),
        (Conv2D, keras.layers.Conv2D, {"filters": 200, "kernel_size": 4, "padding": "same"}),
        (MaxPooling2D, keras.layers.MaxPooling2D, {"pool_size": (2, 3)}),
    ],
)
def test_equals_the_keras_layer(ours, stock, options, data_format):
    random = np.random.default_rng(0)
    images = random.normal(size=(2, 5, 7, 8)).astype(np.float32)
    results = []
    for kind in (ours, stock):
        layer = kind(**options, data_format=data_format)
        layer.build(images.shape)
        weights = [
            np.random.default_rng(1).normal(0, 0.1, w.shape).astype("f") for w in layer.weights
        ]
        results.append(jax.jit(value_and_gradients, static_argnums=0)(layer, weights, images))
    for found, expected in zip(*results, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-4)
