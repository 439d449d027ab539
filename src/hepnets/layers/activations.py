"""Activation layers from names, functions or layers."""

from collections.abc import Callable
from typing import Any

import keras
from keras import layers

from hepnets.errors import InputError, unknown_name

Activation = str | Callable[..., Any] | None

_WEIGHTLESS = (layers.Activation, layers.ELU, layers.LeakyReLU, layers.ReLU)


def thresholded_relu(theta: float = 1.0, **kwargs: Any) -> layers.ReLU:
    """x where x > theta, else 0: Keras 2's ThresholdedReLU."""
    return layers.ReLU(threshold=theta, **kwargs)


@keras.saving.register_keras_serializable("hepnets")
def keras_2_hard_sigmoid(x: Any) -> Any:
    """EnergyFlow's 'hard_sigmoid'. Keras 3 changed the slope from 1/5 to 1/6."""
    return keras.ops.clip(0.2 * x + 0.5, 0.0, 1.0)


def activation_function(activation: Activation) -> Activation:
    """What a name meant in EnergyFlow, where it means something else to Keras 3."""
    return keras_2_hard_sigmoid if activation == "hard_sigmoid" else activation


_LAYERS_BY_NAME: dict[str, Callable[[], layers.Layer]] = {
    "ELU": layers.ELU,
    "LeakyReLU": lambda: layers.LeakyReLU(negative_slope=0.3),
    "PReLU": layers.PReLU,
    "ReLU": layers.ReLU,
    "Softmax": layers.Softmax,
    "ThresholdedReLU": thresholded_relu,
}


def activation_layer(activation: Activation) -> layers.Layer:
    """A layer for one place in a network. A given layer is shared only if it may hold weights."""
    if isinstance(activation, layers.Layer):
        if type(activation) not in _WEIGHTLESS:
            return activation
        return type(activation).from_config({**activation.get_config(), "name": None})
    if isinstance(activation, type):
        raise InputError(f"an activation must be an instance: write {activation.__name__}()")
    if isinstance(activation, str) and activation in _LAYERS_BY_NAME:
        return _LAYERS_BY_NAME[activation]()
    try:
        return layers.Activation(activation_function(activation))
    except ValueError:
        known = [name for name in dir(keras.activations) if not name.startswith("_")]
        raise unknown_name("activation", str(activation), [*_LAYERS_BY_NAME, *known]) from None


def is_pointwise(layer: layers.Layer) -> bool:
    """Whether a layer is known to treat each particle on its own and to have no side effect."""
    plain = isinstance(layer, layers.Dense) or type(layer) in (*_WEIGHTLESS, layers.PReLU)
    return plain and layer.activity_regularizer is None
