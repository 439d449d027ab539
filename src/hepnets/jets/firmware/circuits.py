"""The jet students. Neither the order of the slots nor the words of an empty one matter."""

import keras
import numpy as np
from keras import ops

from hepnets.export.firmware.circuit import Circuit, Features, in_rows, pooled, stack
from hepnets.export.firmware.students import StudentDesign, Widths
from hepnets.export.firmware.wiring import BIT, Format, Wires, clipped, input_words, looked_up
from hepnets.jets.firmware.ports import (
    ANGLE_STEPS,
    LOGIT_BITS,
    LOGIT_STEPS,
    PARTICLE_WORDS,
    Z_STEPS,
    JetPorts,
    ports_for,
)
from hepnets.layers import Tensor

_ANGLE_SCALE = 8  # brings the core of a jet to order one
_LOG_Z_STEPS = 8  # in one unit of ln z
_TYPICAL_Z = 0.03


def pfn(ports: JetPorts, *, phi_sizes: Widths = (12, 8), f_sizes: Widths = (24, 16)) -> Circuit:
    """F(Σᵢ Φ(ln zᵢ, Δyᵢ, Δφᵢ))."""
    words, z, angles = _particles(ports)
    table = _LOG_Z_STEPS * np.log(np.arange(Z_STEPS).clip(min=1) / Z_STEPS / _TYPICAL_Z)
    log_z = looked_up(z, table) * (1 / _LOG_Z_STEPS)
    share = 2.0 ** -(ports.particles - 1).bit_length()  # keeps the sum of order one
    weights = clipped(z, BIT) * share, Format(False, np.log2(share) + 1, -np.log2(share))
    features = [(log_z, Format(True, 2, 3)), *angles]
    return _set_network(ports, words, features, weights, phi_sizes, f_sizes)


def efn(ports: JetPorts, *, phi_sizes: Widths = (12, 6), f_sizes: Widths = (24, 16)) -> Circuit:
    """F(Σᵢ zᵢ Φ(Δyᵢ, Δφᵢ)). Its products of two signals may take DSPs."""
    words, z, angles = _particles(ports)
    weights = z * (4 / Z_STEPS), Format(False, 2, 7)  # the 4 keeps the sum of order one
    return _set_network(ports, words, angles, weights, phi_sizes, f_sizes)


STUDENTS = {
    "pfn": StudentDesign(pfn, ports_for, 30_000),
    "efn": StudentDesign(efn, ports_for, 30_000),
}


def _particles(ports: JetPorts) -> tuple[Tensor, Wires, Features]:
    """The input, the z words, and the angles as features."""
    placeholder, words = input_words(ports.inputs)
    z, *angles = (words[field :: len(PARTICLE_WORDS)] for field in range(len(PARTICLE_WORDS)))
    scaled = [(angle * (_ANGLE_SCALE / ANGLE_STEPS), Format(True, 3, 4)) for angle in angles]
    return placeholder, z, scaled


def _set_network(
    ports: JetPorts,
    words: Tensor,
    features: Features,
    weights: tuple[Wires, Format],
    phi_sizes: Widths,
    f_sizes: Widths,
) -> Circuit:
    particles, start = in_rows(features)
    weight, weight_format = weights[0].tensor(), weights[1]
    latent = pooled("bnc,bn->bc", stack(particles, phi_sizes, start), weight, weight_format)
    logits = stack(latent, [*f_sizes, len(ports.outputs)], Format(False, 4, 5))
    output = clipped(Wires.of(logits) * LOGIT_STEPS, Format(True, LOGIT_BITS - 1)).tensor()
    return Circuit(keras.Model(words, output), [particles, weight], logits, _loss)


def _loss(taught: Tensor, logits: Tensor) -> Tensor:
    """The Kullback–Leibler divergence from the teacher's scores."""
    log_scores = ops.log_softmax(ops.pad(logits, ((0, 0), (1, 0))))
    return ops.sum(taught * (ops.log(taught + 1e-12) - log_scores), axis=1)
