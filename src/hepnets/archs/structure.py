"""Reading an architecture's structure back from its Keras model."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
from keras import layers

from hepnets.layers.sets.particle_sum import ParticleSum
from hepnets.runtime.keras_graph import Call, calls_in


class LayerGroup(NamedTuple):
    """A dense or convolutional layer, with what follows it up to the next one."""

    core: layers.Layer
    followers: list[layers.Layer]

    @property
    def activation(self) -> Any:
        layer = self.followers[0]
        if type(layer) is not layers.Activation:
            return layer
        name = layer.get_config()["activation"]
        return name if isinstance(name, str) else layer.activation

    @property
    def dropout(self) -> float:
        return self.setting(layers.Dropout, "rate", 0.0)

    @property
    def l2(self) -> float:
        return getattr(self.core.kernel_regularizer, "l2", 0.0)

    def setting(self, kind: type, name: str, default: Any) -> Any:
        """An attribute of the follower of this kind, if there is one."""
        return next((getattr(f, name) for f in self.followers if isinstance(f, kind)), default)


def trunk(model: keras.Model) -> list[Call]:
    """The calls on the way from the main input to the output."""
    calls, (tensor,) = calls_in(model)
    steps = []
    for call in reversed(calls):
        if call.outputs[0] is tensor:
            steps.append(call)
            tensor = call.inputs[0]
    return steps[::-1]


def flat_layers(model: keras.Model) -> list[layers.Layer]:
    """A model's layers, with those of Φ in front of the sum that owns them."""
    flat = []
    for layer in model.layers:
        flat += [*layer.phi, layer] if isinstance(layer, ParticleSum) else [layer]
    return list(dict.fromkeys(flat))


def groups(stack: Sequence[layers.Layer]) -> list[LayerGroup]:
    found: list[LayerGroup] = []
    for layer in stack:
        if isinstance(layer, layers.Dense | layers.Conv2D):
            found.append(LayerGroup(layer, []))
        elif found:
            found[-1].followers.append(layer)
    return found


def dense_options(stack: Sequence[LayerGroup], sizes: str, **names: str) -> dict[str, list[Any]]:
    """The hyperparameters of dense layers: the inverse of `NetworkOptions.dense_groups`."""
    parts = {
        "activation": [group.activation for group in stack],
        "initializer": [group.core.kernel_initializer for group in stack],
        "dropout": [group.dropout for group in stack],
        "l2": [group.l2 for group in stack],
    }
    return {sizes: [group.core.units for group in stack]} | {
        name: parts[part] for part, name in names.items()
    }
