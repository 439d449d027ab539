"""Convolution for an image so small that much of a padded kernel would multiply zeros."""

from itertools import product

import keras
from keras import ops

from hepnets.layers.graph.columns import from_columns, join, linear, split, to_columns
from hepnets.layers.particles import Tensor


@keras.saving.register_keras_serializable("hepnets")
class TinyImageConv(keras.Layer):
    """`Conv2D(filters, 2, padding="same", activation="relu")`, channels last.

    The pixels are treated as a graph's nodes, so each of the kernel's four taps is one matrix
    product over just the pixels that it reaches.
    """

    def __init__(self, filters: int, **kwargs: object) -> None:
        super().__init__(**kwargs)
        self.filters = filters

    def build(self, input_shape: tuple[int, ...]) -> None:
        shape = (2, 2, input_shape[3], self.filters)
        self.kernel = self.add_weight(shape, "he_uniform", name="kernel")
        self.bias = self.add_weight((self.filters,), "zeros", name="bias")

    def call(self, images: Tensor) -> Tensor:
        _, height, width, channels = images.shape
        places = list(product(range(height), range(width)))
        columns = to_columns(ops.reshape(images, (-1, len(places), channels)))
        pixels = dict(zip(places, split(columns, len(places)), strict=True))
        sums = dict.fromkeys(places, ops.expand_dims(self.bias, 1))
        for down, right in product(range(2), range(2)):
            reached = [(row, column) for row, column in places if row >= down and column >= right]
            terms = linear(join([pixels[place] for place in reached]), self.kernel[down, right])
            for (row, column), term in zip(reached, split(terms, len(reached)), strict=True):
                sums[row - down, column - right] = sums[row - down, column - right] + term
        outputs = from_columns(ops.relu(join([*sums.values()])), len(places))
        return ops.reshape(outputs, (-1, height, width, self.filters))
