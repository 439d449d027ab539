"""Keras's convolution and pooling, in forms that XLA computes quickly on a CPU."""

from functools import partial

import jax
import keras
import numpy as np
from jax.sharding import PartitionSpec
from keras import layers, ops

from hepnets.layers import Tensor
from hepnets.runtime import winograd
from hepnets.runtime.device import on_jax_cpu
from hepnets.runtime.pooling.shards import batch_sharding

_FEWEST_IMAGES = 8  # to predict fewer, XLA's own convolution is quicker


@keras.saving.register_keras_serializable("hepnets")
class Conv2D(layers.Conv2D):
    """`keras.layers.Conv2D`, computed by `winograd` on a CPU.

    With `pooled=True` a call gives the maximum of each 2 × 2 block, taken before any activation.
    That is much quicker than a `MaxPooling2D` of its own.
    """

    def call(self, inputs: Tensor, training: bool = False, pooled: bool = False) -> Tensor:
        channels_first = self.data_format == "channels_first"
        if self._suits_winograd(inputs.shape[0], training):
            images = ops.moveaxis(inputs, 1, -1) if channels_first else inputs
            outputs = self._winograd(images, pooled)
            return self.activation(ops.moveaxis(outputs, -1, 1) if channels_first else outputs)
        outputs = self.convolution_op(inputs, self.kernel)
        if pooled:
            outputs = ops.max_pool(outputs, 2, 2, data_format=self.data_format)
        if self.use_bias:
            outputs += ops.reshape(self.bias, (-1, 1, 1) if channels_first else (-1,))
        return self.activation(outputs)

    def compute_output_spec(
        self, inputs: Tensor, training: bool = False, pooled: bool = False
    ) -> Tensor:
        spec = super().compute_output_spec(inputs)
        return ops.max_pool(spec, 2, 2, data_format=self.data_format) if pooled else spec

    def _suits_winograd(self, batch: object, training: bool) -> bool:
        plain = self.strides == self.dilation_rate == (1, 1) and self.groups == 1
        enough = isinstance(batch, int) and batch >= (1 if training else _FEWEST_IMAGES)
        return plain and enough and self.compute_dtype == "float32" and on_jax_cpu()

    def _winograd(self, images: Tensor, pooled: bool) -> Tensor:
        if self.padding == "same":
            margins = [((size - 1) // 2, size // 2) for size in self.kernel_size]
            images = ops.pad(images, [(0, 0), *margins, (0, 0)])
        convolve = partial(winograd.convolve, pooled=pooled)
        if sharding := batch_sharding(len(images)):
            specs = (sharding.spec, PartitionSpec(), PartitionSpec())
            convolve = jax.shard_map(
                convolve, mesh=sharding.mesh, in_specs=specs, out_specs=specs[0], check_vma=False
            )
        bias = self.bias if self.use_bias else ops.zeros((self.filters,))
        return convolve(images, *map(ops.convert_to_tensor, (self.kernel, bias)))


@keras.saving.register_keras_serializable("hepnets")
class MaxPooling2D(layers.MaxPooling2D):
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
    pixels = [windows[:, :, row, :, column] for row, column in np.ndindex(tall, wide)]
    largest, winner = winograd.largest_and_place(pixels)

    def gradient(upstream: Tensor) -> Tensor:
        places = np.arange(len(pixels), dtype=winner.dtype).reshape(tall, 1, wide, 1)
        return ops.where(winner[:, :, None, :, None] == places, upstream[:, :, None, :, None], 0)

    return largest, gradient
