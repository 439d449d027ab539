"""Which layers a Keras model calls on which tensors, found through Keras's public interface."""

import operator
from typing import Any, NamedTuple

import keras
from keras import KerasTensor


class Call(NamedTuple):
    """One use of a layer, or of an operation from `keras.ops`, on symbolic tensors."""

    layer: Any
    inputs: list[KerasTensor]
    outputs: list[KerasTensor]


def calls_in(model: keras.Model) -> tuple[list[Call], list[KerasTensor]]:
    """The calls of a functional model, each after those that feed it, and the model's outputs.

    Keras shows the tensors of a layer's first call only. Any other call is therefore made again,
    and the tensors from there on are equivalent to the model's own, but not the same objects.
    """
    calls = []

    def record(layer: Any, *args: Any, **kwargs: Any) -> Any:
        inputs = list(filter(keras.backend.is_keras_tensor, keras.tree.flatten([args, kwargs])))
        first = keras.tree.flatten(layer.input)
        is_first = len(first) == len(inputs) and all(map(operator.is_, first, inputs))
        has_options = len(args) > len(inputs) or kwargs.keys() - {"training", "mask"}
        outputs = layer.output if is_first and not has_options else layer(*args, **kwargs)
        calls.append(Call(layer, inputs, keras.tree.flatten(outputs)))
        return outputs

    plain = keras.Model(model.inputs, model.outputs)  # a clone would take its class and optimizer
    clone = keras.models.clone_model(plain, plain.input, lambda layer: layer, record)
    return calls, clone.outputs


def layers_inside(layer: keras.Layer) -> list[keras.Layer]:
    """The layers that a layer holds, at any depth."""
    attributes = (value if isinstance(value, list) else [value] for value in vars(layer).values())
    held = {item: None for items in attributes for item in items if isinstance(item, keras.Layer)}
    return [found for inner in held for found in (inner, *layers_inside(inner))]
