"""Reading an architecture's structure back from its Keras model."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
from keras import layers

from hepnets.layers import Tensor
from hepnets.layers.sets.particle_sum import ParticleSum


class Step(NamedTuple):
    layer: layers.Layer
    output: Tensor


class Block(NamedTuple):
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


def producer(tensor: Tensor) -> tuple[layers.Layer, list[Tensor]]:
    """The layer that made a symbolic tensor, and the tensors that it was given."""
    layer, node, _ = tensor._keras_history
    return layer, layer._inbound_nodes[node].input_tensors


def trunk(model: keras.Model) -> list[Step]:
    """The layers on the way from the main input to the output, each with its output."""
    steps, tensor = [], model.outputs[0]
    while (made := producer(tensor))[1]:
        steps.append(Step(made[0], tensor))
        tensor = made[1][0]
    return steps[::-1]


def flat_layers(model: keras.Model) -> list[layers.Layer]:
    """A model's layers, with those of Φ in front of the sum that owns them."""
    flat = []
    for layer in model.layers:
        flat += [*layer.phi, layer] if isinstance(layer, ParticleSum) else [layer]
    return list(dict.fromkeys(flat))


def blocks(stack: Sequence[layers.Layer]) -> list[Block]:
    found: list[Block] = []
    for layer in stack:
        if isinstance(layer, layers.Dense | layers.Conv2D):
            found.append(Block(layer, []))
        elif found:
            found[-1].followers.append(layer)
    return found


def dense_options(stack: Sequence[Block], sizes: str, **names: str) -> dict[str, list[Any]]:
    """The inverse of `NetworkOptions.dense_blocks`."""
    parts = {
        "activation": [block.activation for block in stack],
        "initializer": [block.core.kernel_initializer for block in stack],
        "dropout": [block.dropout for block in stack],
        "l2": [block.l2 for block in stack],
    }
    return {sizes: [block.core.units for block in stack]} | {
        name: parts[part] for part, name in names.items()
    }
