"""`Particles.pool` for a batch that `keras.distribution` spreads over several devices.

Left to itself, the compiler would send every device all the particles in order to pack them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import keras
from jax import Array
from jax.sharding import Mesh, NamedSharding, PartitionSpec


def batch_sharding(jets: int) -> NamedSharding | None:
    """How the distribution in force divides so many jets, if there is one and it can."""
    if (found := _batch_axis()) is None:
        return None
    mesh, axis = found
    divides = mesh.shape[axis] > 1 and jets % mesh.shape[axis] == 0
    return NamedSharding(mesh, PartitionSpec(axis)) if divides else None


def local_shards() -> int:
    """The parts into which the distribution in force cuts this process's batch."""
    found = _batch_axis()
    return 1 if found is None else found[0].local_mesh.shape[found[1]]


def _batch_axis() -> tuple[Mesh, str] | None:
    distribution = keras.distribution.distribution()
    if distribution is None or distribution.batch_dim_name is None:
        return None
    return distribution.device_mesh.backend_mesh, distribution.batch_dim_name


@dataclass(frozen=True)
class ShardedParticles:
    """Each device packs and sums its own jets. The weights' gradients are added up once, after."""

    features: Sequence[Array]
    real: Array
    sharding: NamedSharding
    pack: Callable[..., Any]

    def pool(self, function: Callable[..., Array], *per_jet: Array) -> Array:
        def on_device(features: Sequence[Array], real: Array, per_jet: Sequence[Array]) -> Array:
            return self.pack(features, real).pool(function, *per_jet)

        mesh, by_jet = self.sharding.mesh, self.sharding.spec
        # With `check_vma` the gradients would be added up inside the loop over tiles, which
        # devices pass through different numbers of times.
        return jax.shard_map(
            on_device, mesh=mesh, in_specs=by_jet, out_specs=by_jet, check_vma=False
        )(self.features, self.real, per_jet)
