"""A distribution over q/pT for each track, and the pT, interval and charge that follow from it.

A mixture is (batch, 3, components): the log weights, centres and log scales of logistic
distributions, in 1/GeV. Their tails suit scattering, and their integral is a sigmoid.
"""

import math
from collections.abc import Callable

import keras
import numpy as np
from keras import ops

from hepnets.layers.particles import Tensor

# The centres are linear in the network's output below this |q/pT|, and exponential above.
_KNEE_PER_GEV = 0.05
_TYPICAL_SCALE_PER_GEV = 0.02
_MIN_SCALE_PER_GEV = 1e-4

# Quantiles are sought between 10 TeV and 0.5 GeV.
_LOG_RANGE = (math.log(1e-4), math.log(2.0))
_BISECTIONS = 9
_LEVELS = np.array([[0.5], [0.84], [0.16]], np.float32)
_MAX_PT_TIMES_RMS = 1.7


@keras.saving.register_keras_serializable("hepnets")
class Mixture(keras.Layer):
    """Network outputs (batch, 3 × components) and the sense of the bend (batch, 1) → a mixture."""

    def call(self, outputs: Tensor, sense: Tensor) -> Tensor:
        logits, centres, scales = ops.split(outputs, 3, axis=1)
        parameters = [
            ops.log_softmax(logits, axis=1),
            sense * _KNEE_PER_GEV * ops.sinh(ops.clip(centres, -5.0, 5.0)),
            ops.log(_MIN_SCALE_PER_GEV + _TYPICAL_SCALE_PER_GEV * ops.softplus(scales)),
        ]
        return ops.stack(parameters, axis=1)


def log_density(mixture: Tensor, q_over_pt: Tensor) -> Tensor:
    """(batch,) at `q_over_pt` (batch, 1)."""
    log_weights, centres, log_scales = ops.unstack(mixture, axis=1)
    z = (q_over_pt - centres) * ops.exp(-log_scales)
    return ops.logsumexp(log_weights - log_scales + z - 2 * ops.softplus(z), axis=1)


@keras.saving.register_keras_serializable("hepnets")
class MixtureSummary(keras.Layer):
    """A mixture → `pt`, the central 68% from `pt_low` to `pt_high`, and the likelier `charge`.

    `pt` is the median, but at most 1.7 / rms(q/pT), and within the interval. The cap touches only
    tracks that may well be far softer than they look. On a steeply falling spectrum most of
    those are, and they would add much to the trigger rate and little to the efficiency.
    """

    def call(self, mixture: Tensor) -> dict[str, Tensor]:
        # With the batch last, every operation below runs along contiguous rows.
        log_weights, centres, log_scales = ops.unstack(ops.transpose(mixture, (1, 2, 0)))
        weights = ops.exp(log_weights)
        parameters = [ops.unstack(p) for p in (weights, centres, ops.exp(-log_scales))]

        def below(q_over_pt: Tensor) -> Tensor:
            return sum(
                weight * ops.sigmoid((q_over_pt - centre) * sharpness)
                for weight, centre, sharpness in zip(*parameters, strict=True)
            )

        median, low, high = ops.unstack(1 / _quantiles(lambda x: below(x) - below(-x)))
        variances = math.pi**2 / 3 * ops.exp(2 * log_scales)
        rms = ops.sqrt(ops.sum(weights * (ops.square(centres) + variances), axis=0))
        return {
            "pt": ops.maximum(low, ops.minimum(median, _MAX_PT_TIMES_RMS / rms)),
            "pt_low": low,
            "pt_high": high,
            "charge": ops.where(below(0.0) > 0.5, -1.0, 1.0),
        }


def _quantiles(share_below: Callable[[Tensor], Tensor]) -> Tensor:
    """(levels, batch) values of 1/pT: a fixed number of bisections, then a straight line."""

    def excess(log_inverse_pt: Tensor) -> Tensor:
        return ops.subtract(share_below(ops.exp(log_inverse_pt)), _LEVELS)

    start = ops.full(_LEVELS.shape, _LOG_RANGE[0])
    width = _LOG_RANGE[1] - _LOG_RANGE[0]
    for _ in range(_BISECTIONS):
        width /= 2
        start = ops.where(excess(start + width) < 0, start + width, start)
    left, right = excess(start), excess(start + width)
    return ops.exp(start + width * ops.clip(-left / ops.maximum(right - left, 1e-12), 0.0, 1.0))
