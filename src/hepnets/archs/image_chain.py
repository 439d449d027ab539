"""A CNN's layers, run so that each convolution does the pooling that follows it."""

from functools import partial
from typing import Any

import keras
from keras import layers, ops

from hepnets.archs.structure import trunk
from hepnets.layers import Tensor
from hepnets.layers.image import Conv2D, MaxPooling2D

_RISING = ("elu", "leaky_relu", "linear", "relu", "selu", "sigmoid", "softplus", "tanh")


@keras.saving.register_keras_serializable("hepnets")
class ImageChain(keras.Model):
    """A functional model without branches, which pools before an activation where it can.

    An activation that never falls keeps the largest pixel the largest, so the result is the same.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._run = partial(_run, [call.layer for call in trunk(self)])

    def call(self, inputs: Any, training: bool | None = None, mask: Any = None) -> Tensor:
        (images,) = keras.tree.flatten(inputs)  # in which a single channel may lack its axis
        return self._run(ops.reshape(images, (-1, *self.input_shape[1:])), training)


def _run(stack: list[layers.Layer], values: Tensor, training: bool | None) -> Tensor:
    waiting = list(stack)
    while waiting:
        layer = waiting.pop(0)
        if len(waiting) > 1 and _can_pool_early(layer, *waiting[:2]):
            values = layer(values, training=training, pooled=True)
            del waiting[1]
        else:
            values = layer(values, training=training)
    return values


def _can_pool_early(conv: layers.Layer, activation: layers.Layer, pool: layers.Layer) -> bool:
    if not (isinstance(conv, Conv2D) and isinstance(pool, MaxPooling2D)):
        return False
    halves = pool.pool_size == pool.strides == (2, 2) and pool.padding == "valid"
    watched = any(layer.activity_regularizer for layer in (conv, activation, pool))
    same_axes = conv.data_format == pool.data_format
    return halves and same_axes and not watched and _never_falls(conv) and _never_falls(activation)


def _never_falls(layer: layers.Layer) -> bool:
    if type(layer) in (layers.Activation, Conv2D):
        return any(layer.activation is keras.activations.get(name) for name in _RISING)
    return type(layer) in (layers.ReLU, layers.LeakyReLU)
