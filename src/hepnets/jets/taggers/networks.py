"""The builders of the established taggers, and the parts that all builders share.

A builder takes a sample of the training jets and gives the inputs and a network body, to which
the tagger adds the output layer. Its keyword arguments are the model's settings.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from keras import layers, ops

from hepnets.core.errors import InputError
from hepnets.data.ragged import row_sums
from hepnets.jets.features import OBSERVABLES, centred
from hepnets.jets.jets import MOMENTA, Jets
from hepnets.jets.taggers.coding import MOST_CATEGORIES, Coding
from hepnets.jets.taggers.inputs import Inputs
from hepnets.layers import Tensor
from hepnets.layers.dense import DenseBlock, chain
from hepnets.layers.image import Conv2D
from hepnets.layers.scaling import Squash
from hepnets.layers.sets.centring import CentredParticles, JetScale
from hepnets.layers.sets.particle_codes import ParticleCodes
from hepnets.layers.sets.particle_sum import ParticleSum
from hepnets.utils.pids import STABLE_PIDS

Sizes = Sequence[int]

EFN_LAYER = "energy_flow"


class Body(NamedTuple):
    inputs: Inputs
    placeholders: dict[str, Tensor]
    features: Tensor  # (jets, k), which the output layer takes


def pfn(sample: Jets, *, phi_sizes: Sizes = (100, 100, 128), f_sizes: Sizes = (100,) * 3) -> Body:
    """The particle flow network, F(Σᵢ Φ(zᵢ, Δyᵢ, Δφᵢ))."""
    return _particle_flow(sample, Inputs(MOMENTA), phi_sizes, f_sizes)


def pfn_id(
    sample: Jets, *, phi_sizes: Sizes = (100, 100, 128), f_sizes: Sizes = (100,) * 3
) -> Body:
    """A particle flow network that also sees each particle's PDG code."""
    inputs = Inputs((*MOMENTA, "pdg_id"))
    inputs.check(sample, "pfn-id")
    return _particle_flow(sample, inputs, phi_sizes, f_sizes)


def efn(sample: Jets, *, phi_sizes: Sizes = (100, 100, 128), f_sizes: Sizes = (100,) * 3) -> Body:
    """The energy flow network, F(Σᵢ zᵢ Φ(Δyᵢ, Δφᵢ)), which is infrared and collinear safe."""
    inputs = Inputs(MOMENTA)
    given = inputs.placeholders()
    particles = CentredParticles()(given["particles"])
    latent = ParticleSum(dense_layers(phi_sizes), name=EFN_LAYER)(
        particles[..., 1:], particles[..., 0]
    )
    return Body(inputs, given, head(latent, sample, inputs, given, f_sizes))


def cnn(
    sample: Jets,
    *,
    pixels: int = 32,
    charged_counts: bool = False,
    filters: Sizes = (16, 32, 32),
    dense_sizes: Sizes = (64,),
) -> Body:
    """3×3 convolutions, each followed by 2×2 pooling, on an image that fits the training jets."""
    if pixels < (fewest := 3 * 2 ** len(filters) - 2):
        raise InputError(f"{len(filters)} convolutions need at least {fewest} pixels, not {pixels}")
    image = {"pixels": pixels, "width": image_width(sample), "charged_counts": charged_counts}
    inputs = Inputs(image=image, observables=["pt_gev"] if sample.targets else [])
    given = inputs.placeholders()
    # The fourth root brings soft pixels into view beside a core a thousand times brighter.
    values = ops.sqrt(ops.sqrt(given["image"]))
    for count in filters:
        values = Conv2D(count, 3, kernel_initializer="he_uniform")(values, pooled=True)
        values = layers.ReLU()(values)
    return Body(inputs, given, head(layers.Flatten()(values), sample, inputs, given, dense_sizes))


def dnn(sample: Jets, *, dense_sizes: Sizes = (100, 100)) -> Body:
    """Dense layers on jet observables and on the file's own jet features."""
    names = [name for name in OBSERVABLES if sample.targets or name != "pt_gev"]
    inputs = Inputs(observables=names, jet_features=list(sample.jet_features))
    given = inputs.placeholders()
    return Body(inputs, given, head(None, sample, inputs, given, dense_sizes))


def linear(sample: Jets) -> Body:
    """Logistic or linear regression on the inputs of `dnn`."""
    return dnn(sample, dense_sizes=())


def head(
    latent: Tensor, sample: Jets, inputs: Inputs, given: dict[str, Tensor], sizes: Sizes
) -> Tensor:
    """Dense layers on a jet's latent vector, if any, and on what is known of the jet as a whole."""
    parts = [] if latent is None else [latent]
    if (known := inputs.jet_matrix(sample)) is not None:
        parts.append(Squash.fitted_to(known)(given["jet"]))
    # A target such as a mass or an energy needs the scale. A classifier would only learn the
    # spectra of its training samples from it.
    if sample.targets and inputs.particles:
        parts.append(Squash.fitted_to(_jet_scale(sample))(JetScale()(given["particles"])))
    return chain(dense_layers(sizes), layers.concatenate(parts) if len(parts) > 1 else parts[0])


def dense_layers(sizes: Sizes) -> list[layers.Layer]:
    return [layer for size in sizes for layer in DenseBlock(size).layers()]


def image_width(jets: Jets) -> float:
    """The side of the square about the axis that holds all but a few particles."""
    _, dy, dphi = centred(jets)
    reach = np.quantile(np.maximum(np.abs(dy), np.abs(dphi)), 0.995) if len(dy) else 0
    return max(0.1, round(2 * float(reach), 2))


def _particle_flow(sample: Jets, inputs: Inputs, phi_sizes: Sizes, f_sizes: Sizes) -> Body:
    given = inputs.placeholders()
    particles = CentredParticles()(given["particles"])
    if "pdg_id" in inputs.particles:
        # EnergyFlow's values, then further ones for the sample's other codes, and one for the rest.
        codes = [*dict.fromkeys([*STABLE_PIDS, *Coding.of(sample, "pdg_id").values])][
            :MOST_CATEGORIES
        ]
        particles = ParticleCodes(codes, unknown=len(codes) / 10)(particles)
    # A constant factor on the sum, which F could absorb, starts the training at a sane scale.
    share = ops.sign(particles[..., 0]) / float(sample.counts.mean())
    latent = ParticleSum(dense_layers(phi_sizes))(particles, share)
    return Body(inputs, given, head(latent, sample, inputs, given, f_sizes))


def _jet_scale(jets: Jets) -> np.ndarray:
    total = row_sums(jets.pt_gev, jets.offsets)
    moment = row_sums(jets.pt_gev * jets.rapidity, jets.offsets)
    return np.column_stack([total, moment / np.where(total > 0, total, 1)])
