"""Graph attention after Kim and Oh (2021)."""

import keras
from keras import ops

from hepnets.layers import Tensor
from hepnets.layers.graph.base import GraphConv, Shape
from hepnets.layers.graph.columns import linear, split


@keras.saving.register_keras_serializable("hepnets")
class SuperGAT(GraphConv):
    """PyTorch Geometric's `SuperGATConv` with its defaults: one "MX" head, and self-loops.

        h = W x,   out_i = b + Σ_j softmax_j(LeakyReLU((s · h_j + r · h_i) σ(h_i · h_j))) h_j

    The paper's optional loss for guessing the edges is left out: here they never vary.
    """

    def build(self, input_shape: Shape) -> None:
        super().build(input_shape)
        self.kernel = self.add_kernel("node", self.features, self.units)
        self.sender = self.add_kernel("sender", self.units, 1)
        self.receiver = self.add_kernel("receiver", self.units, 1)
        self.bias = self.add_bias("output", self.units)

    def convolve(self, x: Tensor) -> Tensor:
        mapped = linear(x, self.kernel)
        h = split(mapped, self.nodes)
        as_sender = split(linear(mapped, self.sender), self.nodes)
        as_receiver = split(linear(mapped, self.receiver), self.nodes)

        def score(j: int, i: int) -> Tensor:
            likeness = ops.sigmoid(ops.sum(h[i] * h[j], axis=0, keepdims=True))
            return ops.leaky_relu((as_sender[j] + as_receiver[i]) * likeness, 0.2)

        return self.attention(score, h) + ops.expand_dims(self.bias, 1)
