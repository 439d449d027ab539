"""Convolutional networks for jet images."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import keras
from keras import layers

from hepnets.archs import structure
from hepnets.archs.fitting.feeds import Feed, dense_feed
from hepnets.archs.model import ArchModel
from hepnets.archs.nnbase import NNBase
from hepnets.archs.options import NetworkOptions, positive_int, rate, sizes_of
from hepnets.errors import InputError, check_choice
from hepnets.layers.activations import activation_layer
from hepnets.layers.dense import chain
from hepnets.layers.image import Conv2D, MaxPooling2D
from hepnets.runtime.device import on_jax_cpu

__all__ = ["CNN"]

_DENSE = {"activation": "dense_acts", "initializer": "dense_k_inits", "dropout": "dense_dropouts"}
_DATA_FORMATS = ("channels_last", "channels_first")


@dataclass(kw_only=True)
class CNNOptions(NetworkOptions):
    other_names: ClassVar[Mapping[str, str]] = {"padding": "paddings"}

    input_shape: Sequence[int]
    filter_sizes: Any
    num_filters: Any
    dense_sizes: Any = None
    pool_sizes: Any = 0
    conv_acts: Any = "relu"
    dense_acts: Any = "relu"
    conv_k_inits: Any = "he_uniform"
    dense_k_inits: Any = "he_uniform"
    conv_dropouts: Any = 0.0
    num_spatial2d_dropout: int = 0
    dense_dropouts: Any = 0.0
    paddings: Any = "valid"
    data_format: str = "channels_last"


class CNN(NNBase):
    """Convolutions, each with optional pooling and dropout, and then dense layers."""

    options_class = CNNOptions
    options: CNNOptions

    def _build(self) -> ArchModel:
        options, name = self.options, self.options.name
        check_choice("data_format", options.data_format, _DATA_FORMATS)
        shape = sizes_of("input_shape", options.input_shape)
        if len(shape) != 3:
            raise InputError(f"input_shape must be two pixel counts and the channels, not {shape}")
        depth = max(len(sizes_of(n, getattr(options, n))) for n in ("filter_sizes", "num_filters"))
        images = keras.Input(shape, name=name("input"))
        values = images
        for layer in self._convolutions(depth):
            values = self._shrunk(layer, values)
        stack = [layers.Flatten(data_format="channels_last", name=name("flatten"))]
        for index, group in enumerate(options.dense_groups("dense_sizes", **_DENSE)):
            stack += group.layers(name(f"dense_{index}"), name(f"dropout_{depth + index}"))
        return ArchModel(images, chain(stack + self._output_layers(), values))

    def _convolutions(self, depth: int) -> list[layers.Layer]:
        options, name = self.options, self.options.name
        order = {"data_format": options.data_format}
        names = ("num_filters", "filter_sizes", "paddings", "conv_k_inits")
        names_after = ("conv_acts", "pool_sizes", "conv_dropouts")
        rows = zip(*(options.per_layer(n, depth) for n in (*names, *names_after)), strict=True)
        stack = []
        for index, (filters, size, padding, initializer, act, pool, dropout) in enumerate(rows):
            settings = {"padding": padding, "kernel_initializer": initializer, **order}
            stack.append(Conv2D(int(filters), int(size), name=name(f"conv2d_{index}"), **settings))
            stack.append(activation_layer(act))
            if pool:
                size = positive_int("pool_sizes", pool)
                stack.append(MaxPooling2D(size, name=name(f"max_pool_{index}"), **order))
            is_spatial = index < options.num_spatial2d_dropout
            kind = partial(layers.SpatialDropout2D, **order) if is_spatial else layers.Dropout
            if rate("conv_dropouts", dropout):
                stack.append(kind(dropout, name=name(f"dropout_{index}")))
        return stack

    def _shrunk(self, layer: layers.Layer, images: Any) -> Any:
        """Apply a layer, refusing one that would leave no pixels."""
        is_first = self.options.data_format == "channels_first"
        pixels = images.shape[2:] if is_first else images.shape[1:3]
        window = getattr(layer, "kernel_size", getattr(layer, "pool_size", (1,)))[0]
        if getattr(layer, "padding", None) == "valid" and window > min(pixels):
            raise InputError(
                f"{layer.name} needs {window}×{window} pixels but gets {pixels[0]}×{pixels[1]}; "
                f"check filter_sizes, pool_sizes and that input_shape is {self.options.data_format}"
            )
        return layer(images)

    @staticmethod
    def _describe(model: ArchModel, hidden: Sequence[structure.LayerGroup]) -> dict[str, Any]:
        convs = [group for group in hidden if isinstance(group.core, layers.Conv2D)]
        spatial = [group.setting(layers.SpatialDropout2D, "rate", 0) > 0 for group in convs]
        return {
            "input_shape": model.input_shape[1:],
            "filter_sizes": [group.core.kernel_size[0] for group in convs],
            "num_filters": [group.core.filters for group in convs],
            "pool_sizes": [g.setting(layers.MaxPooling2D, "pool_size", (0,))[0] for g in convs],
            "conv_acts": [group.activation for group in convs],
            "conv_k_inits": [group.core.kernel_initializer for group in convs],
            "conv_dropouts": [group.dropout for group in convs],
            "num_spatial2d_dropout": max((i + 1 for i, s in enumerate(spatial) if s), default=0),
            "paddings": [group.core.padding for group in convs],
            "data_format": convs[0].core.data_format if convs else "channels_last",
            **structure.dense_options(hidden[len(convs) :], "dense_sizes", **_DENSE),
        }

    def _feed(self, inputs: list[Any]) -> Feed:
        feed = dense_feed(inputs[0], self.model.input_shape[1:], "x")
        if not on_jax_cpu():
            return feed
        # Filters multiply an image's size, and the convolutions take 16 images to a vector.
        return replace(feed, batch_size=16 * math.ceil(feed.batch_size / 64))
