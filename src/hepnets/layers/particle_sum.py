"""The Deep Sets layer."""

from collections.abc import Sequence
from typing import Any, Self

import keras
from keras import ops

from hepnets.layers.activations import is_pointwise
from hepnets.layers.particles import PaddedParticles, Tensor, pack


@keras.saving.register_keras_serializable("hepnets")
class ParticleSum(keras.layers.Layer):
    """Σᵢ wᵢ Φ(pᵢ), which no reordering of the particles changes. Φ is a sequence of layers.

    `layer(particles, weights)` takes (jets, slots, features) and (jets, slots) to (jets, latent),
    and never computes a slot of weight zero. `layer(particles)` gives a list: every slot's value
    after each layer of Φ. One layer serves both, so that models using both keep Φ tied when saved.
    """

    def __init__(self, phi: Sequence[keras.layers.Layer], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.phi = list(phi)

    def build(self, particles_shape: tuple) -> None:
        shape = (None, None, particles_shape[-1])
        for layer in self.phi:
            if isinstance(layer, keras.layers.PReLU) and not layer.built:
                layer.shared_axes = [1]  # one slope per feature, the same for every slot
                layer.build(shape)
                layer.input_spec = None  # a tile has no jet axis
            elif not layer.built:
                layer.build(shape)
            shape = layer.compute_output_shape(shape)

    def call(self, particles: Tensor, weights: Tensor = None, training: bool = False) -> Tensor:
        if weights is None:
            finite = ops.where(ops.isfinite(particles), particles, ops.zeros_like(particles))
            return self._stages(finite, training)
        # Layers with state, such as dropout, cannot run inside the loop over tiles.
        gather = pack if all(map(is_pointwise, self.phi)) else PaddedParticles
        real = ops.not_equal(weights, 0)
        return gather([particles, ops.expand_dims(weights, -1)], real).pool(
            lambda p, w: w * self._stages(p, training, real)[-1]
        )

    def _stages(self, values: Tensor, training: bool, real: Tensor = None) -> list[Tensor]:
        stages = []
        for layer in self.phi:
            if isinstance(layer, keras.layers.BatchNormalization):
                values = layer(values, training=training, mask=real)
            else:
                values = layer(values, training=training)
            stages.append(values)
        return stages

    def compute_output_spec(self, particles: Tensor, weights: Tensor = None, **_: Any) -> Tensor:
        shape, stages = particles.shape, []
        for layer in self.phi:
            shape = layer.compute_output_shape(shape)
            stages.append(keras.KerasTensor(shape, self.compute_dtype))
        if weights is None:
            return stages
        return keras.KerasTensor((shape[0], shape[-1]), self.compute_dtype)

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
