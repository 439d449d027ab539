"""The Deep Sets layer, and the weights of the slots in its sum."""

import math
from collections.abc import Sequence
from typing import Any, Self

import keras
from keras import ops

from hepnets.layers import Tensor
from hepnets.layers.activations import is_pointwise
from hepnets.layers.precision import full_precision
from hepnets.layers.sets.particles import PaddedParticles, pack


@keras.saving.register_keras_serializable("hepnets")
class ParticleSum(keras.layers.Layer):
    """Σᵢ wᵢ Φ(pᵢ), which no reordering of the particles changes. Φ is a sequence of layers.

    `layer(particles, weights)` takes (jets, slots, features) and (jets, slots) to (jets, latent),
    and never computes a slot of weight zero. `layer(particles, depth=n)` gives every slot's value
    after the first n layers of Φ, by default all. One layer serves both, so that a model using
    both keeps Φ tied when it is saved.
    """

    def __init__(self, phi: Sequence[keras.layers.Layer], **kwargs: Any) -> None:
        super().__init__(**{"dtype": full_precision(), **kwargs})
        self.phi = list(phi)

    def build(self, particles_shape: tuple) -> None:
        shape = (None, None, particles_shape[-1])
        for layer in self.phi:
            if isinstance(layer, keras.layers.PReLU):
                layer.shared_axes = sorted({1, *(layer.shared_axes or [])})  # every slot alike
            if not layer.built:
                layer.build(shape)
            if isinstance(layer, keras.layers.PReLU):
                layer.input_spec = None  # a tile has no jet axis
            shape = layer.compute_output_shape(shape)

    def call(
        self,
        particles: Tensor,
        weights: Tensor = None,
        depth: int | None = None,
        training: bool = False,
    ) -> Tensor:
        def phi(values: Tensor, real: Tensor = None) -> Tensor:
            for layer in self.phi[:depth]:
                is_normalising = isinstance(layer, keras.layers.BatchNormalization)
                values = layer(
                    values, training=training, **({"mask": real} if is_normalising else {})
                )
            return ops.cast(values, self.compute_dtype)

        if weights is None:
            return phi(ops.where(ops.isfinite(particles), particles, ops.zeros_like(particles)))
        # Layers with state, such as dropout, cannot run inside the loop over tiles.
        gather = pack if all(map(is_pointwise, self.phi)) else PaddedParticles
        real = ops.not_equal(weights, 0)
        return gather([particles, ops.expand_dims(weights, -1)], real).pool(
            lambda p, w: w * phi(p, real)
        )

    def compute_output_spec(
        self, particles: Tensor, weights: Tensor = None, depth: int | None = None, **_: Any
    ) -> Tensor:
        shape = particles.shape
        for layer in self.phi[:depth]:
            shape = layer.compute_output_shape(shape)
        pooled = (shape[0], shape[-1])
        return keras.KerasTensor(shape if weights is None else pooled, self.compute_dtype)

    def get_config(self) -> dict[str, Any]:
        # A layer that occurs twice, such as a shared PReLU, is stored once.
        distinct = list(dict.fromkeys(self.phi))
        return {
            **super().get_config(),
            "layers": [keras.layers.serialize(layer) for layer in distinct],
            "order": [distinct.index(layer) for layer in self.phi],
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        config = dict(config)
        distinct = [keras.layers.deserialize(layer) for layer in config.pop("layers")]
        return cls([distinct[index] for index in config.pop("order")], **config)


@keras.saving.register_keras_serializable("hepnets")
class ParticleWeights(keras.layers.Layer):
    """Zero for padding, which is a slot whose values all equal `mask_val` (NaN is allowed).

    Particles (jets, slots, features) give 1 elsewhere, as in a PFN. Energy weights
    (jets, slots) pass through, as in an EFN. The output is (jets, slots).
    """

    def __init__(self, mask_val: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**{"dtype": full_precision(), **kwargs})
        self.mask_val = float(mask_val)

    def call(self, inputs: Tensor) -> Tensor:
        padding = ops.isnan(inputs) if math.isnan(self.mask_val) else inputs == self.mask_val
        if len(inputs.shape) == 2:
            return ops.where(padding, ops.zeros_like(inputs), inputs)
        return ops.cast(ops.logical_not(ops.all(padding, axis=-1)), inputs.dtype)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return input_shape[:2]

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "mask_val": self.mask_val}
