"""bfloat16 for a network's hidden layers, and full precision for everything around them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import keras
from keras import layers

from hepnets.layers import Tensor
from hepnets.layers.activations import is_pointwise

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
    # A policy saves as its name alone.
    lowered = keras.DTypePolicy("float32")
    lowered._compute_dtype = "bfloat16"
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
    last = set(_nearest_weighted(model.outputs))
    for layer in model.layers:
        if isinstance(layer, keras.Model):
            yield from _hidden_layers(layer)
        elif _is_lowerable(layer):
            sources = _nearest_weighted(layer._inbound_nodes[0].input_tensors)
            if layer not in last and set(sources) - last:
                yield layer
        elif layer not in last:
            yield from filter(_is_lowerable, layer._flatten_layers(include_self=False))


def _is_lowerable(layer: layers.Layer) -> bool:
    return isinstance(layer, _PRODUCTS + _FOLLOWERS) or is_pointwise(layer)


def _nearest_weighted(tensors: Iterable[Tensor]) -> Iterator[layers.Layer]:
    """The first layer with weights on each way back from these symbolic tensors."""
    waiting, seen = list(tensors), set()
    while waiting:
        operation, node, _ = waiting.pop()._keras_history
        if (operation, node) in seen:
            continue
        seen.add((operation, node))
        if getattr(operation, "weights", None) and not isinstance(operation, layers.PReLU):
            yield operation
        else:
            waiting += operation._inbound_nodes[node].input_tensors
