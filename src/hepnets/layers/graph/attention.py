"""The graph layers that take a mean of nodes, weighted by a softmax of learnt scores."""

from collections.abc import Callable, Sequence

import keras
from keras import ops

from hepnets.layers import Tensor
from hepnets.layers.graph.base import GraphConv, Shape
from hepnets.layers.graph.columns import join, linear, softmax, split, to_columns


@keras.saving.register_keras_serializable("hepnets")
class GATv2(GraphConv):
    """PyTorch Geometric's `GATv2Conv` (Brody, Alon and Yahav, 2022): one head, and self-loops.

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

        return _attention(self, score, as_sender) + ops.expand_dims(self.bias, 1)


@keras.saving.register_keras_serializable("hepnets")
class SuperGAT(GraphConv):
    """PyTorch Geometric's `SuperGATConv` (Kim and Oh, 2021): one "MX" head, and self-loops.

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

        return _attention(self, score, h) + ops.expand_dims(self.bias, 1)


@keras.saving.register_keras_serializable("hepnets")
class AttentionPooling(keras.Layer):
    """(batch, nodes, features) → (batch, features): Σ_i softmax_i(w · x_i + b) x_i."""

    def build(self, input_shape: Shape) -> None:
        self.kernel = self.add_weight((input_shape[2], 1), "glorot_uniform", name="kernel")
        self.bias = self.add_weight((1,), "zeros", name="bias")

    def call(self, x: Tensor) -> Tensor:
        columns, nodes = to_columns(x), x.shape[1]
        scores = linear(columns, self.kernel, self.bias)
        return ops.transpose(_attend(split(scores, nodes), split(columns, nodes)))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], input_shape[2])


def _attention(layer: GraphConv, score: Callable[[int, int], Tensor], values: list) -> Tensor:
    """Node i gets the mean of its neighbourhood's `values` under the softmax of score(j, i)."""
    means = [
        _attend([score(j, i) for j in senders], [values[j] for j in senders])
        for i, senders in enumerate(layer.neighbourhoods())
    ]
    return join(means)


def _attend(scores: Sequence[Tensor], values: Sequence[Tensor]) -> Tensor:
    """The mean of `values` under the softmax of `scores`."""
    if len(values) == 1:
        return values[0]
    return sum(weight * value for weight, value in zip(softmax(scores), values, strict=True))
