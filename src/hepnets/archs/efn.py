"""Energy Flow Networks and Particle Flow Networks."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import keras
import numpy as np
from keras.layers import Concatenate, Dense, Dropout, Layer

from hepnets.archs import structure
from hepnets.archs.fitting.feeds import Feed, dense_feed
from hepnets.archs.fitting.particle_feeds import ParticleInput, particle_feeds
from hepnets.archs.model import ArchModel
from hepnets.archs.nnbase import NNBase
from hepnets.archs.options import NetworkOptions, as_list, positive_int, rate
from hepnets.errors import InputError
from hepnets.layers import Tensor
from hepnets.layers.dense import ParticleDense, dropout
from hepnets.layers.sets.particle_sum import ParticleSum, ParticleWeights

__all__ = ["EFN", "PFN"]

_PHI = {"activation": "Phi_acts", "initializer": "Phi_k_inits", "l2": "Phi_l2_regs"}
_F = {
    "activation": "F_acts",
    "initializer": "F_k_inits",
    "dropout": "F_dropouts",
    "l2": "F_l2_regs",
}


@dataclass(kw_only=True)
class SetOptions(NetworkOptions):
    other_names: ClassVar[Mapping[str, str]] = {
        "ppm_sizes": "Phi_sizes",
        "ppm_acts": "Phi_acts",
        "ppm_k_inits": "Phi_k_inits",
        "dense_sizes": "F_sizes",
        "dense_acts": "F_acts",
        "dense_k_inits": "F_k_inits",
        "dense_dropouts": "F_dropouts",
    }

    input_dim: int
    Phi_sizes: Any
    F_sizes: Any
    Phi_acts: Any = "relu"
    F_acts: Any = "relu"
    Phi_k_inits: Any = "he_uniform"
    F_k_inits: Any = "he_uniform"
    latent_dropout: float = 0.0
    F_dropouts: Any = 0.0
    Phi_l2_regs: Any = 0.0
    F_l2_regs: Any = 0.0
    mask_val: float = 0.0
    num_global_features: int | None = None


def set_network(
    inputs: Sequence[Tensor], mask: ParticleWeights, pooling: ParticleSum, tail: Sequence[Layer]
) -> ArchModel:
    """`inputs`: any energy weights, the particles, and any features that `tail` concatenates."""
    particles = next(tensor for tensor in inputs if len(tensor.shape) == 3)
    values = pooling(particles, mask(inputs[0]))
    for layer in tail:
        values = layer([values, inputs[-1]] if isinstance(layer, Concatenate) else values)
    return ArchModel(list(inputs) if len(inputs) > 1 else inputs[0], values)


class SetArchitecture(NNBase):
    """F(Σᵢ wᵢ Φ(pᵢ)).

    `inputs`, `weights`, `Phi`, `latent`, `F` and `output` are symbolic tensors from which larger
    models can be built. `Phi` and `F` have one entry for each layer, activations included.
    """

    options_class = SetOptions
    options: SetOptions
    _input_names: ClassVar[tuple[str, ...]]

    @abstractmethod
    def _particle_inputs(self, features: int) -> list[Tensor]: ...

    def _build(self) -> ArchModel:
        options, name = self.options, self.options.name
        inputs = self._particle_inputs(positive_int("input_dim", options.input_dim))
        phi: list[Layer] = []
        for index, group in enumerate(options.dense_groups("Phi_sizes", **_PHI)):
            phi += group.layers(name(f"tdist_{index}"), kind=ParticleDense)
        tail = dropout(rate("latent_dropout", options.latent_dropout), name("sum_dropout"))
        if options.num_global_features:
            width = positive_int("num_global_features", options.num_global_features)
            inputs.append(keras.Input((width,), name=name("num_global_features")))
            tail.append(Concatenate(name=name("concat")))
        for index, group in enumerate(options.dense_groups("F_sizes", **_F)):
            tail += group.layers(name(f"dense_{index}"), name(f"dense_{index}_dropout"))
        return set_network(
            inputs,
            ParticleWeights(options.mask_val, name=name("mask")),
            ParticleSum(phi, name=name("sum")),
            tail + self._output_layers(),
        )

    @staticmethod
    def _describe(model: ArchModel, hidden: Sequence[structure.LayerGroup]) -> dict[str, Any]:
        pooling, following = model.trunk()[:2]
        particles = pooling.inputs[0]
        mask = next(layer for layer in model.layers if isinstance(layer, ParticleWeights))
        has_globals = model.inputs[-1] is not particles
        return {
            "input_dim": particles.shape[-1],
            **structure.dense_options(structure.groups(pooling.layer.phi), "Phi_sizes", **_PHI),
            **structure.dense_options(hidden, "F_sizes", **_F),
            "latent_dropout": getattr(following.layer, "rate", 0.0),
            "mask_val": mask.mask_val,
            "num_global_features": model.inputs[-1].shape[-1] if has_globals else None,
        }

    def _adopt(self, model: ArchModel) -> None:
        pooling, *tail = model.trunk()
        self._pooling: ParticleSum = pooling.layer
        particles, self.weights = pooling.inputs
        self.Phi = [self._pooling(particles, depth=n + 1) for n in range(len(self._pooling.phi))]
        self._pooling(particles, self.weights)  # Keras's summary shows a layer's latest call
        for layer, output in zip(self._pooling.phi, self.Phi, strict=True):
            if isinstance(layer, ParticleDense):
                layer.per_particle_output = output
        dense = [index for index, step in enumerate(tail) if isinstance(step.layer, Dense)]
        dropped = [step.outputs[0] for step in tail[: dense[0]] if isinstance(step.layer, Dropout)]
        self.latent = [*pooling.outputs, *dropped]
        self.F = [step.outputs[0] for step in tail[dense[0] : dense[-1]]]
        # Private in EnergyFlow too, but scripts have no other name for it.
        self._global_feature_tensor = model.inputs[-1] if self.options.num_global_features else None
        super()._adopt(model)

    def _feed(self, inputs: list[Any]) -> Feed:
        named = list(zip(self._input_names, inputs, self.model.inputs, strict=False))
        parts = [ParticleInput(name, given, tuple(t.shape[2:])) for name, given, t in named]
        feeds = particle_feeds(parts, float(self.options.mask_val))
        if self.options.num_global_features:
            feeds.append(dense_feed(inputs[-1], self.model.inputs[-1].shape[1:], "global features"))
        return Feed.join(feeds)

    def eval_filters(
        self, patch: Any, n: Any = 100, prune: bool = True
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Φ on a grid: X and Y of shape (nx, ny), and Z of shape (filters, nx, ny).

        `patch` is [xmin, ymin, xmax, ymax], or R for [-R, -R, R, R]; `n` is [nx, ny], or one
        number for both. `prune` leaves out the filters that are zero everywhere.
        """
        if self.options.input_dim != 2:
            raise InputError(f"eval_filters needs input_dim=2, not {self.options.input_dim}")
        edges, points = as_list(patch), [positive_int("n", count) for count in as_list(n)]
        if len(edges) not in (1, 4) or len(points) not in (1, 2):
            raise InputError("patch takes one number or four, and n one or two")
        xmin, ymin, xmax, ymax = edges if len(edges) == 4 else np.array([-1, -1, 1, 1]) * edges[0]
        X, Y = np.meshgrid(
            np.linspace(xmin, xmax, points[0]), np.linspace(ymin, ymax, points[-1]), indexing="ij"
        )
        latent = self._pooling(np.stack([X, Y], axis=-1).astype(np.float32))
        Z = np.moveaxis(keras.ops.convert_to_numpy(latent), -1, 0)
        return X, Y, Z[Z.any(axis=(1, 2))] if prune else Z


class EFN(SetArchitecture):
    """F(Σᵢ zᵢ Φ(p̂ᵢ)), which is infrared and collinear safe. Takes `[zs, phats]`."""

    _input_names = ("zs", "phats")

    def _particle_inputs(self, features: int) -> list[Tensor]:
        return [
            keras.Input((None,), name=self.options.name("zs_input")),
            keras.Input((None, features), name=self.options.name("phats_input")),
        ]


class PFN(SetArchitecture):
    """F(Σᵢ Φ(pᵢ)), which can be any function of a set of particles."""

    _input_names = ("x",)

    def _particle_inputs(self, features: int) -> list[Tensor]:
        return [keras.Input((None, features), name=self.options.name("input"))]
