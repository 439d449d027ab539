"""Graph attention after Brody, Alon and Yahav (2022)."""

import keras
from keras import ops

from hepnets.layers import Tensor
from hepnets.layers.graph.base import GraphConv, Shape
from hepnets.layers.graph.columns import linear, split


@keras.saving.register_keras_serializable("hepnets")
class GATv2(GraphConv):
    """PyTorch Geometric's `GATv2Conv` with its defaults: one head, and self-loops.

    out_i = b + Σ_j softmax_j(a · LeakyReLU(S x_j + R x_i)) S x_j
    """

    def build(self, input_shape: Shape) -> None:
        super().build(input_shape)
        self.sender = self.add_linear("sender", self.features, self.units)
        self.receiver = self.add_linear("receiver", self.features, self.units)
        self.score = self.add_kernel("score", self.units, 1)
        self.bias = self.add_bias("output", self.units)

    def convolve(self, x: Tensor) -> Tensor:
        as_sender = split(linear(x, *self.sender), self.nodes)
        as_receiver = split(linear(x, *self.receiver), self.nodes)

        def score(j: int, i: int) -> Tensor:
            return linear(ops.leaky_relu(as_sender[j] + as_receiver[i], 0.2), self.score)

        return self.attention(score, as_sender) + ops.expand_dims(self.bias, 1)
