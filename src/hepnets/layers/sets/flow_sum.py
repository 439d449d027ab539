"""The set layer of the `flow` taggers."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, Self

import keras
import numpy as np
from keras import layers, ops

from hepnets.layers import Tensor
from hepnets.layers.dense import chain
from hepnets.layers.scaling import Squash, Standardise
from hepnets.layers.sets.geometry import geometry
from hepnets.layers.sets.particles import pack

_SOFTEST_SHARE = 1e-4  # of the jet's pT, below which a safe sum stops resolving


@keras.saving.register_keras_serializable("hepnets")
class FlowSum(layers.Layer):
    """Pooled sums over centred particles, (jets, slots, k), given their jet's core, (jets, 2).

    The columns are z, Δy, Δφ, then a code if there are `categories`, then what `squash` takes.

        h⁰ᵢ = Φ(standardised geometry, one-hot code, squashed features)
        gⁿ = pool(hⁿ),   hⁿ⁺¹ᵢ = relu(Aⁿ hⁿᵢ + Bⁿ gⁿ)   for each of `context_layers`

    The output is all gⁿ side by side. pool(h) is log(1 + Σᵢ hᵢ), up to a constant.

    With `safe`, h⁰ sees angles only and pool(h) is log(Σᵢ zᵢ hᵢ + ε). Such a sum ignores a
    particle of vanishing z and a split into collinear parts, given that h does; so by induction
    every gⁿ is infrared and collinear safe. The logarithm lets soft radiation count.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        standardise: Standardise,
        categories: Sequence[int] = (),
        squash: Squash | None = None,
        context_layers: int = 0,
        safe: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if safe and (categories or squash is not None):
            raise ValueError("a safe FlowSum takes neither categories nor further features")
        self.sizes, self.categories = tuple(sizes), tuple(categories)
        self.standardise, self.squash = standardise, squash
        self.safe = safe
        self.phi = [layers.Dense(size, "relu", kernel_initializer="he_normal") for size in sizes]
        self.own = [layers.Dense(sizes[-1], use_bias=False) for _ in range(context_layers)]
        self.shared = [layers.Dense(sizes[-1]) for _ in range(context_layers)]

    def build(self, particles_shape: tuple) -> None:
        squashed = 0 if self.squash is None else len(self.squash.centres)
        width = len(self.standardise.centres) + len(self.categories) + squashed
        for layer in (*self.phi, *self.own, *self.shared):
            layer.build((None, width))
            width = layer.units

    def call(self, particles: Tensor, core: Tensor) -> Tensor:
        real = pack([particles], particles[..., 0] > 0)
        pooled: list[Tensor] = []
        contexts: list[Tensor] = []
        for shared in (*self.shared, None):
            sums = real.pool(self._term, core, *contexts)
            # The constants only bring typical values near zero.
            pooled.append(
                ops.log(sums + _SOFTEST_SHARE) / 2 + 1 if self.safe else ops.log1p(sums) - 2
            )
            if shared is not None:
                contexts.append(ops.cast(shared(pooled[-1]), self.compute_dtype))
        return ops.concatenate(pooled, axis=-1)

    def _term(self, particles: Tensor, core: Tensor, *contexts: Tensor) -> Tensor:
        """A particle's part in the next sum, after as many context layers as there are contexts."""
        features = [self.standardise(geometry(particles, core, self.safe))]
        if self.categories:
            codes = np.array(self.categories, self.compute_dtype)
            features.append(ops.cast(ops.equal(particles[..., 3:4], codes), self.compute_dtype))
        if self.squash is not None:
            features.append(self.squash(particles[..., 3 + bool(self.categories) :]))
        # The first layer, a block of features at a time: joining them costs a fifth of the time.
        first, *others = self.phi
        edges = list(accumulate(block.shape[-1] for block in features[:-1]))
        products = map(ops.matmul, features, ops.split(first.kernel, edges))
        hidden = chain(others, first.activation(sum(products) + first.bias))
        for own, context in zip(self.own, contexts, strict=False):
            hidden = ops.relu(own(hidden) + context)
        hidden = ops.cast(hidden, self.compute_dtype)  # Φ may compute in a lower precision
        return hidden * particles[..., :1] if self.safe else hidden

    def compute_output_shape(self, particles_shape: tuple) -> tuple:
        return (particles_shape[0], self.sizes[-1] * (1 + len(self.own)))

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "sizes": self.sizes,
            "standardise": keras.saving.serialize_keras_object(self.standardise),
            "categories": self.categories,
            "squash": keras.saving.serialize_keras_object(self.squash),
            "context_layers": len(self.own),
            "safe": self.safe,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        restore = keras.saving.deserialize_keras_object
        return cls(**config | {name: restore(config[name]) for name in ("standardise", "squash")})
