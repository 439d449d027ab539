"""From a graph's nodes to one vector."""

import keras
from keras import ops

from hepnets.layers.graph.base import Shape
from hepnets.layers.graph.columns import linear, to_columns
from hepnets.layers.particles import Tensor


@keras.saving.register_keras_serializable("hepnets")
class AttentionPooling(keras.Layer):
    """(batch, nodes, features) → (batch, features): Σ_i softmax_i(w · x_i + b) x_i."""

    def build(self, input_shape: Shape) -> None:
        self.kernel = self.add_weight((input_shape[2], 1), "glorot_uniform", name="kernel")
        self.bias = self.add_weight((1,), "zeros", name="bias")

    def call(self, x: Tensor) -> Tensor:
        columns, nodes = to_columns(x), x.shape[1]
        scores = ops.reshape(linear(columns, self.kernel, self.bias), (1, nodes, -1))
        values = ops.reshape(columns, (x.shape[2], nodes, -1))
        return ops.transpose(ops.sum(ops.softmax(scores, axis=1) * values, axis=1))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], input_shape[2])
