"""Stacks of dense layers."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import keras
from keras.layers import Dense, Dropout, Layer

from hepnets.layers import Tensor
from hepnets.layers.activations import Activation, activation_layer


@keras.saving.register_keras_serializable("hepnets")
class ParticleDense(Dense):
    """A dense layer of Φ. It runs inside `ParticleSum`, so its owner tells it its output."""

    per_particle_output: Tensor = None

    @property
    def output(self) -> Tensor:
        return super().output if self.per_particle_output is None else self.per_particle_output


@dataclass(frozen=True)
class DenseGroup:
    """A dense layer, its activation and any dropout. `l2` penalises both kernel and bias."""

    size: int
    activation: Activation = "relu"
    initializer: Any = "he_uniform"
    dropout: float = 0.0
    l2: float = 0.0

    def layers(
        self, name: str | None = None, dropout_name: str | None = None, kind: type = Dense
    ) -> list[Layer]:
        penalty = keras.regularizers.L2(self.l2) if self.l2 else None
        dense = kind(
            self.size,
            kernel_initializer=self.initializer,
            kernel_regularizer=penalty,
            bias_regularizer=penalty,
            name=name,
        )
        return [dense, activation_layer(self.activation), *dropout(self.dropout, dropout_name)]


def dropout(rate: float, name: str | None) -> list[Layer]:
    """No layer at all for a rate of zero."""
    return [Dropout(rate, name=name)] if rate else []


def chain(stack: Iterable[Layer], values: Tensor) -> Tensor:
    """Apply layers one after another."""
    for layer in stack:
        values = layer(values)
    return values
