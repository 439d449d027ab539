"""The builders of `flow` and `flow-safe`."""

import keras
import numpy as np
from keras import ops

from hepnets.core.settings import Count, Sizes
from hepnets.jets.arrays import COLLECTION_FEATURES, JET_FEATURES, MOMENTA, PARTICLE_FEATURES
from hepnets.jets.jets import Jets
from hepnets.jets.taggers.coding import MOST_CATEGORIES
from hepnets.jets.taggers.input_names import IDENTITY
from hepnets.jets.taggers.inputs import JetInputs
from hepnets.jets.taggers.networks import ONLY_MOMENTA, dense_layers, with_dense_head
from hepnets.layers import Tensor
from hepnets.layers.scaling import Squash, Standardise
from hepnets.layers.sets.flow_sum import FlowSum
from hepnets.layers.sets.geometry import CentredParticles, JetCore, RandomOrientation, geometry
from hepnets.layers.sets.particle_sum import ParticleSum
from hepnets.training.inference import CompiledModel

EVERY_FEATURE = JetInputs(
    (*MOMENTA, IDENTITY, PARTICLE_FEATURES),
    jet_features=[JET_FEATURES],
    collection_features=[COLLECTION_FEATURES],
)


def flow(
    sample: Jets,
    *,
    phi_sizes: Sizes = (32, 32, 32),
    f_sizes: Sizes = (64, 64),
    context_layers: Count = 0,
    augment: bool = True,
) -> keras.Model:
    """A small set network on rich inputs: geometry, and every feature that the jets have."""
    coding = EVERY_FEATURE.fitted_to(sample, "flow").coding
    further = list(sample.particle_features.values())
    pooling = FlowSum(
        phi_sizes,
        _standardiser(sample, safe=False),
        coding.values[:MOST_CATEGORIES] if coding else [],
        Squash.fitted_to(np.column_stack(further)) if further else None,
        context_layers,
    )
    return _body(sample, EVERY_FEATURE, pooling, f_sizes, augment)


def flow_safe(
    sample: Jets,
    *,
    phi_sizes: Sizes = (32, 32, 64),
    f_sizes: Sizes = (64, 64),
    context_layers: Count = 0,
    augment: bool = True,
) -> keras.Model:
    """The infrared and collinear safe `flow`, which sees angles and pT-weighted sums only."""
    standardise = _standardiser(sample, safe=True)
    pooling = FlowSum(phi_sizes, standardise, context_layers=context_layers, safe=True)
    return _body(sample, ONLY_MOMENTA, pooling, f_sizes, augment)


def _body(
    sample: Jets, inputs: JetInputs, pooling: FlowSum, f_sizes: Sizes, augment: bool
) -> keras.Model:
    given = inputs.placeholders(sample)
    particles = CentredParticles()(given["particles"])
    # A target may well depend on the orientation, as a pull angle does.
    if augment and not sample.targets:
        particles = RandomOrientation()(particles)
    latent = pooling(particles, JetCore(pooling.safe)(particles))
    further = [
        _pooled_objects(given[name], [sample.collection_features[n] for n in own], pooling.sizes)
        for name, own in inputs.named_for(sample).collections.items()
    ]
    return with_dense_head(given, [latent, *further, *inputs.whole_jet(sample, given)], f_sizes)


def _pooled_objects(objects: Tensor, features: list[np.ndarray], sizes: Sizes) -> Tensor:
    """log(1 + Σ Φ) over a further collection, with a Φ of its own."""
    # A rare kind of object may be missing from the sample.
    known = np.column_stack(features) if len(features[0]) else np.zeros((1, len(features)))
    phi = ParticleSum(dense_layers(sizes))
    return ops.log1p(phi(Squash.fitted_to(known)(objects[..., 1:]), objects[..., 0]))


def _standardiser(sample: Jets, safe: bool) -> Standardise:
    given = ONLY_MOMENTA.placeholders(sample)
    particles: Tensor = CentredParticles()(given["particles"])
    features = geometry(particles, JetCore(safe)(particles)[:, None], safe)
    batch = ONLY_MOMENTA.batches(sample)(slice(None))
    values = np.asarray(CompiledModel(keras.Model(given, features))(batch))
    return Standardise.fitted_to(values[batch["particles"][..., 0] > 0])
