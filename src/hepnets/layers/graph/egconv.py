"""The efficient graph convolution of Tailor et al. (2022)."""

import math
from typing import Any

import keras
from keras import ops

from hepnets.errors import InputError
from hepnets.layers import Tensor
from hepnets.layers.graph.base import GraphConv, Shape
from hepnets.layers.graph.columns import join, linear, split
from hepnets.layers.graph.edges import EdgeList

_HEADS = 8
_BASES = 4


@keras.saving.register_keras_serializable("hepnets")
class EGConv(GraphConv):
    """PyTorch Geometric's `EGConv` with its defaults: 8 heads, 4 bases, and self-loops.

        out_i = b + ‖_heads Σ_bases w(x_i)[head, basis] Σ_j Θ_basis x_j / √(d_i d_j)

    where d counts the edges that a node receives.
    """

    def __init__(self, units: int, edges: EdgeList, activation: Any = None, **kwargs: Any) -> None:
        super().__init__(units, edges, activation, **kwargs)
        if units % _HEADS:
            raise InputError(f"units must be a multiple of the {_HEADS} heads, not {units}")

    def build(self, input_shape: Shape) -> None:
        super().build(input_shape)
        self.bases = self.add_kernel("bases", self.features, _BASES * self.units // _HEADS)
        self.mixing = self.add_linear("mixing", self.features, _HEADS * _BASES)
        self.bias = self.add_bias("output", self.units)

    def convolve(self, x: Tensor) -> Tensor:
        bases = split(linear(x, self.bases), self.nodes)
        around = self.neighbourhoods()
        gathered = join(
            [
                sum(bases[j] / math.sqrt(len(senders) * len(around[j])) for j in senders)
                for senders in around
            ]
        )
        gathered = ops.reshape(gathered, (1, _BASES, self.units // _HEADS, -1))
        mixing = ops.reshape(linear(x, *self.mixing), (_HEADS, _BASES, 1, -1))
        heads = ops.sum(mixing * gathered, axis=1)
        return ops.reshape(heads, (self.units, -1)) + ops.expand_dims(self.bias, 1)
