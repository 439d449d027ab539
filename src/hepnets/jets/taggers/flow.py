"""The builders of `flow` and `flow-safe`."""

import keras
import numpy as np

from hepnets.jets.jets import IDENTITIES, MOMENTA, Jets
from hepnets.jets.taggers.coding import MOST_CATEGORIES, Coding
from hepnets.jets.taggers.inputs import Inputs
from hepnets.jets.taggers.networks import Body, Sizes, head
from hepnets.layers import Tensor
from hepnets.layers.scaling import Squash, Standardise
from hepnets.layers.sets.centring import CentredParticles
from hepnets.layers.sets.flow_geometry import JetCore, geometry
from hepnets.layers.sets.flow_sum import FlowSum
from hepnets.layers.sets.orientation import RandomOrientation
from hepnets.training.inference import CompiledModel


def flow(
    sample: Jets,
    *,
    phi_sizes: Sizes = (32, 32, 32),
    f_sizes: Sizes = (64, 64),
    context_layers: int = 0,
    augment: bool = True,
) -> Body:
    """A small set network on rich inputs: geometry, and every feature that the jets have."""
    identity, categories = _identity(sample)
    inputs = Inputs(
        (*MOMENTA, *identity, *sample.particle_features), jet_features=list(sample.jet_features)
    )
    further = list(sample.particle_features.values())
    pooling = FlowSum(
        phi_sizes,
        _standardiser(sample, safe=False),
        categories,
        Squash.fitted_to(np.column_stack(further)) if further else None,
        context_layers,
    )
    return _body(sample, inputs, pooling, f_sizes, augment)


def flow_safe(
    sample: Jets,
    *,
    phi_sizes: Sizes = (32, 32, 64),
    f_sizes: Sizes = (64, 64),
    context_layers: int = 0,
    augment: bool = True,
) -> Body:
    """The infrared and collinear safe `flow`, which sees angles and pT-weighted sums only."""
    standardise = _standardiser(sample, safe=True)
    pooling = FlowSum(phi_sizes, standardise, context_layers=context_layers, safe=True)
    return _body(sample, Inputs(MOMENTA), pooling, f_sizes, augment)


def _body(sample: Jets, inputs: Inputs, pooling: FlowSum, f_sizes: Sizes, augment: bool) -> Body:
    given = inputs.placeholders()
    particles = CentredParticles()(given["particles"])
    # A target may well depend on the orientation, as a pull angle does.
    if augment and not sample.targets:
        particles = RandomOrientation()(particles)
    latent = pooling(particles, JetCore(pooling.safe)(particles))
    return Body(inputs, given, head(latent, sample, inputs, given, f_sizes))


def _identity(sample: Jets) -> tuple[list[str], list[int]]:
    """The column that tells particles apart, if there is one, and its commonest values.

    No detector gives a generator's PDG codes, so they are taken only if they were asked for.
    """
    name = next((n for n in (sample.identity, *IDENTITIES) if n in sample.feature_names), None)
    return ([name], Coding.of(sample, name).values[:MOST_CATEGORIES]) if name else ([], [])


def _standardiser(sample: Jets, safe: bool) -> Standardise:
    inputs = Inputs(MOMENTA)
    given = inputs.placeholders()
    particles: Tensor = CentredParticles()(given["particles"])
    features = geometry(particles, JetCore(safe)(particles)[:, None], safe)
    batch = inputs.batches(sample)(slice(None))
    values = np.asarray(CompiledModel(keras.Model(given, features))(batch))
    return Standardise.fitted_to(values[batch["particles"][..., 0] > 0])
