"""A tagger of your own, with a layer of your own. Copy this file anywhere, and change it.

hepnets jets train jets.npz --plugin own_tagger.py --model mean-pfn --out run
hepnets predict run jets.npz --plugin own_tagger.py --out scores.csv
"""

from dataclasses import replace

import hepnets  # before Keras, to choose its backend

# isort: split
import keras
from keras import layers, ops

from hepnets.jets.taggers import MOMENTA, RECIPE, JetInputs
from hepnets.layers.sets import CentredParticles, pack


@keras.saving.register_keras_serializable("own_tagger")
class ParticleMean(layers.Layer):
    """The mean of Φ(pᵢ) over a jet's real particles: (jets, slots, k) → (jets, sizes[-1])."""

    def __init__(self, sizes, activation, **kwargs):
        super().__init__(**kwargs)
        self.sizes, self.activation = sizes, activation
        self.phi = [layers.Dense(size, activation) for size in sizes]

    def build(self, shape):
        for layer in self.phi:
            layer.build(shape)
            shape = layer.compute_output_shape(shape)

    def call(self, particles):
        def phi(values):
            for layer in self.phi:
                values = layer(values)
            return values

        real = particles[..., 0] > 0
        count = ops.sum(ops.cast(real, particles.dtype), axis=1, keepdims=True)
        # `pool` sums over the real particles, and spends no time on the padding.
        return pack([particles], real).pool(phi) / ops.maximum(count, 1)

    def compute_output_shape(self, shape):
        return (shape[0], self.sizes[-1])

    def get_config(self):
        return super().get_config() | {"sizes": self.sizes, "activation": self.activation}


def inputs(*, masses=False):
    """The arguments after a star are the model's settings, as in `--set masses=true`."""
    return JetInputs(particles=[*MOMENTA, "mass_gev"] if masses else MOMENTA)


def mean_pfn(
    sample, *, phi_sizes=(32, 32), f_sizes=(64,), activation="relu", dropout=0.0, masses=False
):
    """F(the mean of Φ(zᵢ, Δyᵢ, Δφᵢ)). `sample` holds some training jets, to take scales from."""
    taken = inputs(masses=masses)
    given = taken.placeholders(sample)
    latent = ParticleMean(phi_sizes, activation)(CentredParticles()(given["particles"]))
    features = layers.concatenate([latent, *taken.whole_jet(sample, given)])
    for size in f_sizes:
        features = layers.Dropout(dropout)(layers.Dense(size, activation)(features))
    return keras.Model(given, features)  # hepnets adds the output layer


hepnets.define_model("mean-pfn", mean_pfn, inputs=inputs, recipe=replace(RECIPE, epochs=15))
