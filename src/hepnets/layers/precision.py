"""bfloat16 for a network's hidden layers, and full precision for everything around them."""

from collections.abc import Iterator
from contextlib import contextmanager

import keras
from keras import layers

from hepnets.layers.activations import is_pointwise
from hepnets.runtime.keras_graph import calls_in, layers_inside

_PRODUCTS = (layers.Dense, layers.Conv2D)
_FOLLOWERS = (layers.Dropout, layers.Flatten, layers.MaxPooling2D)


def full_precision() -> str:
    """The `dtype` of a layer that a mixed global policy must leave alone."""
    return keras.config.dtype_policy().variable_dtype


@contextmanager
def bfloat16_products(model: keras.Model) -> Iterator[None]:
    """While inside, a functional model computes its hidden products and activations in bfloat16.

    These are the dense and convolutional layers, those of Φ included. Weights, geometry and sums
    over particles stay in float32. So do the output layers, and a layer that reads the inputs,
    whose small differences may matter. The model saves as float32, even from inside.
    """
    lowered = keras.DTypePolicy("mixed_bfloat16")
    lowered.get_config = keras.DTypePolicy("float32").get_config  # which is what a file holds
    before = {layer: layer.dtype_policy for layer in _hidden_layers(model)}
    _set_policies(model, dict.fromkeys(before, lowered))
    try:
        yield
    finally:
        _set_policies(model, before)


def _set_policies(model: keras.Model, policies: dict[layers.Layer, keras.DTypePolicy]) -> None:
    for layer, policy in policies.items():
        layer.dtype_policy = policy
    model.train_function = model.test_function = model.predict_function = None


def _hidden_layers(model: keras.Model) -> Iterator[layers.Layer]:
    calls, outputs = calls_in(model)
    # For each tensor, the first layer with weights on every way back from it.
    nearest: dict[keras.KerasTensor, set] = {tensor: set() for tensor in model.inputs}
    sources: dict[layers.Layer, set] = {}
    for layer, inputs, results in calls:
        found = set().union(*(nearest[tensor] for tensor in inputs))
        sources.setdefault(layer, found)
        has_weights = getattr(layer, "weights", None) and not isinstance(layer, layers.PReLU)
        nearest |= dict.fromkeys(results, {layer} if has_weights else found)
    last = set().union(*(nearest[tensor] for tensor in outputs))
    for layer in model.layers:
        if isinstance(layer, keras.Model):
            yield from _hidden_layers(layer)
        elif layer not in last and not _is_lowerable(layer):
            yield from filter(_is_lowerable, layers_inside(layer))
        elif layer not in last and sources[layer] - last:
            yield layer


def _is_lowerable(layer: layers.Layer) -> bool:
    return isinstance(layer, _PRODUCTS + _FOLLOWERS) or is_pointwise(layer)
