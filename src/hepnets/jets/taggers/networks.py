"""The builders of the established taggers. Each gives the features for the output layer."""

import keras
from keras import layers, ops

from hepnets.core.settings import Sizes
from hepnets.errors import InputError
from hepnets.jets.arrays import JET_FEATURES, MOMENTA
from hepnets.jets.features import OBSERVABLES
from hepnets.jets.jets import Jets
from hepnets.jets.taggers.coding import MOST_CATEGORIES, Coding
from hepnets.jets.taggers.input_names import PT_IN_A_REGRESSION
from hepnets.jets.taggers.inputs import JetInputs
from hepnets.layers import Tensor
from hepnets.layers.dense import DenseGroup, chain
from hepnets.layers.image import Conv2D
from hepnets.layers.scaling import ParticleCodes
from hepnets.layers.sets.geometry import CentredParticles
from hepnets.layers.sets.particle_sum import ParticleSum
from hepnets.utils.pids import STABLE_PIDS

EFN_LAYER = "energy_flow"
ONLY_MOMENTA = JetInputs(MOMENTA)
WITH_CODES = JetInputs((*MOMENTA, "pdg_id"))
WHOLE_JETS = JetInputs(
    observables=[PT_IN_A_REGRESSION if name == "pt_gev" else name for name in OBSERVABLES],
    jet_features=[JET_FEATURES],
)
_PHI_SIZES, _F_SIZES = (100, 100, 128), (100, 100, 100)


def pfn(sample: Jets, *, phi_sizes: Sizes = _PHI_SIZES, f_sizes: Sizes = _F_SIZES) -> keras.Model:
    """The particle flow network, F(Σᵢ Φ(zᵢ, Δyᵢ, Δφᵢ))."""
    return _particle_flow(sample, ONLY_MOMENTA, phi_sizes, f_sizes)


def pfn_id(
    sample: Jets, *, phi_sizes: Sizes = _PHI_SIZES, f_sizes: Sizes = _F_SIZES
) -> keras.Model:
    """A particle flow network that also sees each particle's PDG code."""
    return _particle_flow(sample, WITH_CODES, phi_sizes, f_sizes)


def efn(sample: Jets, *, phi_sizes: Sizes = _PHI_SIZES, f_sizes: Sizes = _F_SIZES) -> keras.Model:
    """The energy flow network, F(Σᵢ zᵢ Φ(Δyᵢ, Δφᵢ)), which is infrared and collinear safe."""
    given = ONLY_MOMENTA.placeholders(sample)
    particles = CentredParticles()(given["particles"])
    pooling = ParticleSum(dense_layers(phi_sizes), name=EFN_LAYER)
    latent = pooling(particles[..., 1:], particles[..., 0])
    return with_dense_head(given, [latent, *ONLY_MOMENTA.whole_jet(sample, given)], f_sizes)


def images(*, pixels: int = 32, charged_counts: bool = False) -> JetInputs:
    image = {"pixels": pixels, "charged_counts": charged_counts}
    return JetInputs(image=image, observables=[PT_IN_A_REGRESSION])


def cnn(
    sample: Jets,
    *,
    pixels: int = 32,
    charged_counts: bool = False,
    filters: Sizes = (16, 32, 32),
    dense_sizes: Sizes = (64,),
) -> keras.Model:
    """3×3 convolutions, each followed by 2×2 pooling, on an image that fits the training jets."""
    if pixels < (fewest := 3 * 2 ** len(filters) - 2):
        raise InputError(f"{len(filters)} convolutions need at least {fewest} pixels, not {pixels}")
    inputs = images(pixels=pixels, charged_counts=charged_counts)
    given = inputs.placeholders(sample)
    # The fourth root brings soft pixels into view beside a core a thousand times brighter.
    values = ops.sqrt(ops.sqrt(given["image"]))
    for count in filters:
        values = Conv2D(count, 3, kernel_initializer="he_uniform")(values, pooled=True)
        values = layers.ReLU()(values)
    parts = [layers.Flatten()(values), *inputs.whole_jet(sample, given)]
    return with_dense_head(given, parts, dense_sizes)


def dnn(sample: Jets, *, dense_sizes: Sizes = (100, 100)) -> keras.Model:
    """Dense layers on jet observables and on the file's own jet features."""
    given = WHOLE_JETS.placeholders(sample)
    return with_dense_head(given, WHOLE_JETS.whole_jet(sample, given), dense_sizes)


def linear(sample: Jets) -> keras.Model:
    """Logistic or linear regression on the inputs of `dnn`."""
    return dnn(sample, dense_sizes=())


def with_dense_head(given: dict[str, Tensor], parts: list[Tensor], sizes: Sizes) -> keras.Model:
    """The model from `given` through `parts`, each (jets, k), to dense layers on them all."""
    joined = layers.concatenate(parts) if len(parts) > 1 else parts[0]
    return keras.Model(given, chain(dense_layers(sizes), joined))


def dense_layers(sizes: Sizes) -> list[layers.Layer]:
    return [layer for size in sizes for layer in DenseGroup(size).layers()]


def _particle_flow(
    sample: Jets, inputs: JetInputs, phi_sizes: Sizes, f_sizes: Sizes
) -> keras.Model:
    given = inputs.placeholders(sample)
    particles = CentredParticles()(given["particles"])
    if "pdg_id" in inputs.particles:
        # EnergyFlow's values, then further ones for the sample's other codes, and one for the rest.
        known = dict.fromkeys([*STABLE_PIDS, *Coding.of(sample, "pdg_id").values])
        codes = list(known)[:MOST_CATEGORIES]
        particles = ParticleCodes(codes, unknown=len(codes) / 10)(particles)
    # A constant factor on the sum, which F could absorb, starts the training at a sane scale.
    share = ops.sign(particles[..., 0]) / float(sample.counts.mean())
    latent = ParticleSum(dense_layers(phi_sizes))(particles, share)
    return with_dense_head(given, [latent, *inputs.whole_jet(sample, given)], f_sizes)
