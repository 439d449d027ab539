"""From a graph's nodes to one vector."""

import keras
from keras import ops

from hepnets.layers import Tensor
from hepnets.layers.graph.base import Shape
from hepnets.layers.graph.columns import attend, linear, split, to_columns


@keras.saving.register_keras_serializable("hepnets")
class AttentionPooling(keras.Layer):
    """(batch, nodes, features) → (batch, features): Σ_i softmax_i(w · x_i + b) x_i."""

    def build(self, input_shape: Shape) -> None:
        self.kernel = self.add_weight((input_shape[2], 1), "glorot_uniform", name="kernel")
        self.bias = self.add_weight((1,), "zeros", name="bias")

    def call(self, x: Tensor) -> Tensor:
        columns, nodes = to_columns(x), x.shape[1]
        scores = linear(columns, self.kernel, self.bias)
        return ops.transpose(attend(split(scores, nodes), split(columns, nodes)))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], input_shape[2])
