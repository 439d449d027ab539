"""Layers for an image so small that much of a padded kernel would multiply zeros."""

from functools import reduce
from itertools import product

import keras
from keras import ops

from hepnets.layers import Tensor
from hepnets.layers.graph.columns import from_columns, join, linear, split, to_columns

_WINDOW = ((0, 0), (0, 1), (1, 0), (1, 1))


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
        pixels = _pixels(images)
        sums = dict.fromkeys(pixels, ops.expand_dims(self.bias, 1))
        for down, right in _WINDOW:
            reached = [(row, column) for row, column in pixels if row >= down and column >= right]
            terms = linear(join([pixels[place] for place in reached]), self.kernel[down, right])
            for (row, column), term in zip(reached, split(terms, len(reached)), strict=True):
                sums[row - down, column - right] = sums[row - down, column - right] + term
        return _images(ops.relu(join([*sums.values()])), *images.shape[1:3])


@keras.saving.register_keras_serializable("hepnets")
class TinyImagePool(keras.Layer):
    """`MaxPooling2D(2)` in the layout of `TinyImageConv`, so that no transpose is left between."""

    def call(self, images: Tensor) -> Tensor:
        pixels, height, width = _pixels(images), images.shape[1] // 2, images.shape[2] // 2
        windows = [
            [pixels[2 * row + down, 2 * column + right] for down, right in _WINDOW]
            for row, column in product(range(height), range(width))
        ]
        return _images(join([reduce(ops.maximum, window) for window in windows]), height, width)


def _pixels(images: Tensor) -> dict[tuple[int, int], Tensor]:
    """The (channels, batch) block at each row and column."""
    _, height, width, channels = images.shape
    columns = to_columns(ops.reshape(images, (-1, height * width, channels)))
    places = product(range(height), range(width))
    return dict(zip(places, split(columns, height * width), strict=True))


def _images(columns: Tensor, height: int, width: int) -> Tensor:
    return ops.reshape(from_columns(columns, height * width), (-1, height, width, columns.shape[0]))
