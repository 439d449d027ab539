"""Augmentation by the approximate symmetries of a jet."""

import math
from typing import Any

import keras
from keras import ops

from hepnets.layers import Tensor


@keras.saving.register_keras_serializable("hepnets")
class RandomOrientation(keras.layers.Layer):
    """In training, turns each jet about its axis at random, and mirrors half of them.

    It takes and gives (z, Δy, Δφ, …), (jets, slots, k). Outside training it does nothing.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.seeds = keras.random.SeedGenerator()

    def call(self, particles: Tensor, training: bool = False) -> Tensor:
        if not training:
            return particles
        jets = ops.shape(particles)[0]
        angle = keras.random.uniform((jets, 1), -2 * math.pi, 2 * math.pi, seed=self.seeds)
        cos, sin, mirror = ops.cos(angle), ops.sin(angle), ops.where(angle < 0, -1.0, 1.0)
        z, dy, dphi = (particles[..., column] for column in range(3))
        turned = ops.stack([z, cos * dy - sin * dphi, mirror * (sin * dy + cos * dphi)], axis=-1)
        return ops.concatenate([turned, particles[..., 3:]], axis=-1)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return input_shape
