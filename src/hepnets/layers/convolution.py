"""Keras's convolution and pooling, in forms whose gradients XLA computes quickly on a CPU."""

import math
from functools import reduce

import jax
import keras
import numpy as np
from keras import ops

from hepnets.layers.device import on_jax_cpu
from hepnets.layers.particles import Tensor

# Wider strips waste multiplications on zeros; narrower ones copy the image more often.
_STRIP_VALUES = 512
_STRIP_PIXELS = 32


@keras.saving.register_keras_serializable("hepnets")
class Conv2D(keras.layers.Conv2D):
    """`keras.layers.Conv2D`, computed as one matrix product while training on a CPU."""

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        plain = self.strides == self.dilation_rate == (1, 1) and self.groups == 1
        if not (training and plain and on_jax_cpu()):
            return super().call(inputs)
        channels_first = self.data_format == "channels_first"
        images = ops.moveaxis(inputs, 1, -1) if channels_first else inputs
        if self.padding == "same":
            margins = [((size - 1) // 2, size // 2) for size in self.kernel_size]
            images = ops.pad(images, [(0, 0), *margins, (0, 0)])
        outputs = _convolve_in_strips(images, self.kernel)
        if self.use_bias:
            outputs = outputs + self.bias
        return self.activation(ops.moveaxis(outputs, -1, 1) if channels_first else outputs)


def _convolve_in_strips(images: Tensor, kernel: Tensor) -> Tensor:
    """A 'valid' convolution: each strip of an output row is its inputs times a banded matrix."""
    tall, wide, channels, filters = kernel.shape
    height, width = images.shape[1] - tall + 1, images.shape[2] - wide + 1
    longest = max(1, min(_STRIP_PIXELS, _STRIP_VALUES // max(channels, filters)))
    strips = math.ceil(width / longest)
    length = math.ceil(width / strips)
    span = (length + wide - 1) * channels

    padded = ops.pad(images, [(0, 0), (0, 0), (0, strips * length - width), (0, 0)])
    rows = ops.reshape(padded, (-1, padded.shape[1], padded.shape[2] * channels))
    starts = [strip * length * channels for strip in range(strips)]
    pieces = ops.stack([rows[:, :, start : start + span] for start in starts], axis=2)
    patches = ops.concatenate([pieces[:, row : row + height] for row in range(tall)], axis=-1)

    shifts = [[(0, 0), (shift, length - 1 - shift), (0, 0), (0, 0)] for shift in range(length)]
    banded = ops.stack([ops.pad(kernel, shift) for shift in shifts], axis=3)
    outputs = ops.reshape(patches, (-1, tall * span)) @ ops.reshape(banded, (tall * span, -1))
    return ops.reshape(outputs, (-1, height, strips * length, filters))[:, :, :width]


@keras.saving.register_keras_serializable("hepnets")
class MaxPooling2D(keras.layers.MaxPooling2D):
    """`keras.layers.MaxPooling2D`, as a reshape and a maximum where windows do not overlap."""

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        if self.strides != self.pool_size or self.padding != "valid":
            return super().call(inputs)
        channels_first = self.data_format == "channels_first"
        images = ops.moveaxis(inputs, 1, -1) if channels_first else inputs
        tall, wide = self.pool_size
        height, width = images.shape[1] // tall, images.shape[2] // wide
        windows = ops.reshape(
            images[:, : height * tall, : width * wide],
            (-1, height, tall, width, wide, images.shape[3]),
        )
        pooled = _window_max(windows) if training and on_jax_cpu() else ops.max(windows, (2, 4))
        return ops.moveaxis(pooled, -1, 1) if channels_first else pooled


@jax.custom_gradient
def _window_max(windows: Tensor) -> Tensor:
    """Remembers one byte for each window, where JAX's own gradient keeps two full-size arrays."""
    tall, wide = windows.shape[2], windows.shape[4]
    pixels = [windows[:, :, row, :, column] for row in range(tall) for column in range(wide)]
    places = np.arange(len(pixels), dtype=np.min_scalar_type(len(pixels)))
    largest, winner = reduce(ops.maximum, pixels), places[0]
    for place, pixel in zip(places[1:], pixels[1:], strict=True):
        winner = ops.where(pixel == largest, place, winner)
    winner = ops.broadcast_to(winner, largest.shape)

    def gradient(upstream: Tensor) -> Tensor:
        won = winner[:, :, None, :, None] == np.reshape(places, (tall, 1, wide, 1))
        return ops.where(won, upstream[:, :, None, :, None], 0)

    return largest, gradient
