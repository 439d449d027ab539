import jax
import keras
import numpy as np
import pytest
from keras import layers

from hepnets.archs import CNN
from hepnets.archs.image_chain import ImageChain
from hepnets.layers.image import Conv2D, MaxPooling2D


def assert_equal_with_gradients(ours, stock, images):
    random = np.random.default_rng(1)
    weights = [random.normal(0, 0.1, w.shape).astype("f") for w in stock.weights]

    def value_and_gradients(layer, weights, images):
        def run(weights, images):
            with keras.StatelessScope(list(zip(layer.weights, weights, strict=True))):
                return layer(images, training=True)

        output, pull_back = jax.vjp(run, weights, images)
        return jax.tree.leaves([output, pull_back(jax.numpy.cos(output))])

    compiled = jax.jit(value_and_gradients, static_argnums=0)
    results = [compiled(layer, weights, images) for layer in (ours, stock)]
    for found, expected in zip(*results, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize(
    ("ours", "options"),
    [
        (Conv2D, {"filters": 3, "kernel_size": (3, 2), "data_format": "channels_first"}),
        (Conv2D, {"filters": 1, "kernel_size": (1, 7), "use_bias": False}),
        (Conv2D, {"filters": 20, "kernel_size": 4, "padding": "same", "activation": "tanh"}),
        (Conv2D, {"filters": 2, "kernel_size": 2, "strides": 2}),
        (MaxPooling2D, {"pool_size": (2, 3)}),
        (MaxPooling2D, {"pool_size": 2, "data_format": "channels_first"}),
    ],
)
def test_equals_the_keras_layer(ours, options):
    images = np.random.default_rng(0).normal(size=(2, 5, 7, 8)).astype(np.float32)
    pair = [kind(**options) for kind in (ours, getattr(layers, ours.__name__))]
    for layer in pair:
        layer.build(images.shape)
    assert_equal_with_gradients(*pair, images)


@pytest.mark.parametrize(
    "options",
    [
        {"filter_sizes": (4, 3), "conv_acts": ("relu", "silu")},  # which falls below zero
        {"filter_sizes": (3, 2), "paddings": "same", "data_format": "channels_first"},
    ],
)
def test_pooling_early_changes_nothing(options):
    shape = (12, 13, 9)
    cnn = CNN(options, input_shape=shape, num_filters=(3, 4), pool_sizes=2, summary=False).model

    def as_stock(layer):
        return getattr(layers, type(layer).__name__).from_config(layer.get_config())

    stock = keras.Sequential([keras.Input(shape), *map(as_stock, cnn.layers[1:])])
    random = np.random.default_rng(0)
    images = random.normal(size=(3, *shape)).astype(np.float32)
    images[0] = 0  # every window is a tie
    assert_equal_with_gradients(ImageChain(cnn.input, cnn.output), stock, images)


def test_a_pooled_call_is_the_same_for_few_images_and_for_many():
    images = np.random.default_rng(0).normal(size=(9, 8, 7, 2)).astype(np.float32)
    given = keras.Input(images.shape[1:])
    model = keras.Model(given, Conv2D(3, 2, bias_initializer="ones")(given, pooled=True))
    assert model.output_shape == (None, 3, 3, 3)
    np.testing.assert_allclose(jax.jit(model)(images)[:2], jax.jit(model)(images[:2]), atol=1e-5)
