"""What every layer of message passing shares."""

from typing import Any

import keras

from hepnets.errors import InputError
from hepnets.layers import Tensor
from hepnets.layers.graph.columns import from_columns, to_columns
from hepnets.layers.graph.edges import EdgeList, parse_edges

Shape = tuple[Any, ...]


class GraphConv(keras.Layer):
    """(batch, nodes, features) → (batch, nodes, units), along fixed `edges`.

    A subclass adds its weights in `build` and writes `convolve` in the layout of `columns`.
    """

    def __init__(self, units: int, edges: EdgeList, activation: Any = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if units < 1:
            raise InputError(f"units must be positive, not {units}")
        self.units = units
        self.edges = parse_edges(edges)
        self.activation = keras.activations.get(activation)

    def build(self, input_shape: Shape) -> None:
        if len(input_shape) != 3 or None in input_shape[1:]:
            raise InputError(f"expected a shape (batch, nodes, features), not {input_shape}")
        _, self.nodes, self.features = input_shape
        for sender, receiver in self.edges:
            if not (0 <= sender < self.nodes and 0 <= receiver < self.nodes):
                raise InputError(
                    f"the edge {sender}>{receiver} is outside the nodes 0 to {self.nodes - 1}"
                )

    def convolve(self, x: Tensor) -> Tensor:
        """(features, nodes × batch) → (units, nodes × batch)."""
        raise NotImplementedError

    def call(self, x: Tensor) -> Tensor:
        columns = self.convolve(to_columns(x))
        if self.activation is keras.activations.relu:  # before the transposes, so they cancel
            return from_columns(self.activation(columns), self.nodes)
        return self.activation(from_columns(columns, self.nodes))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape[:2], self.units)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "units": self.units,
            "edges": [list(edge) for edge in self.edges],
            "activation": keras.activations.serialize(self.activation),
        }

    def add_kernel(self, name: str, inputs: int, outputs: int) -> keras.Variable:
        return self.add_weight((inputs, outputs), "glorot_uniform", name=f"{name}_kernel")

    def add_bias(self, name: str, outputs: int) -> keras.Variable:
        return self.add_weight((outputs,), "zeros", name=f"{name}_bias")

    def add_linear(self, name: str, inputs: int, outputs: int) -> list[keras.Variable]:
        return [self.add_kernel(name, inputs, outputs), self.add_bias(name, outputs)]

    def neighbourhoods(self) -> list[list[int]]:
        """For each node, itself and the nodes that send to it."""
        return [sorted({i} | {j for j, to in self.edges if to == i}) for i in range(self.nodes)]
