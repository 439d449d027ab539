"""A distribution over q/pT for each track, and the pT, interval and charge that follow from it.

A mixture is (batch, 3, components): the log weights, centres and log scales of logistic
distributions, in 1/GeV. Their tails suit scattering, and their integral is a sigmoid.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from hepnets.layers import Tensor

# The centres are linear in the network's output below this |q/pT|, and exponential above.
_KNEE_PER_GEV = 0.05
_TYPICAL_SCALE_PER_GEV = 0.02
_MIN_SCALE_PER_GEV = 1e-4

# Quantiles are sought between 10 TeV and 0.5 GeV.
_LOG_RANGE = (math.log(1e-4), math.log(2.0))
# Two ways to the same one of 512 cells: the parts that each pass cuts the interval into.
_LEAST_ARITHMETIC, _FEWEST_OPERATORS = (2,) * 9 + (1,), (32, 16)
_SIGNS = np.array([1, -1], np.float32).reshape(2, 1, 1, 1, 1)


@keras.saving.register_keras_serializable("hepnets")
class Mixture(keras.Layer):
    """Network outputs (batch, 3 × components) and any sense of the bend (batch, 1) → a mixture."""

    def call(self, outputs: Tensor, sense: Tensor = None) -> Tensor:
        logits, centres, scales = ops.split(outputs, 3, axis=1)
        knee = _KNEE_PER_GEV if sense is None else sense * _KNEE_PER_GEV
        parameters = [
            ops.log_softmax(logits, axis=1),
            knee * ops.sinh(ops.clip(centres, -5.0, 5.0)),
            ops.log(_MIN_SCALE_PER_GEV + _TYPICAL_SCALE_PER_GEV * ops.softplus(scales)),
        ]
        return ops.stack(parameters, axis=1)


def log_density(mixture: Tensor, q_over_pt: Tensor) -> Tensor:
    """(batch,) at `q_over_pt` (batch, 1)."""
    log_weights, centres, log_scales = ops.unstack(mixture, axis=1)
    z = (q_over_pt - centres) * ops.exp(-log_scales)
    return ops.logsumexp(log_weights - log_scales + z - 2 * ops.softplus(z), axis=1)


def chance_above(mixture: Tensor, pt_gev: float) -> Tensor:
    """(batch,): the probability of a higher pT."""
    log_weights, centres, log_scales = ops.unstack(mixture, axis=1)
    upper, lower = (ops.sigmoid((s / pt_gev - centres) * ops.exp(-log_scales)) for s in (1, -1))
    return ops.sum(ops.exp(log_weights) * (upper - lower), axis=1)


@keras.saving.register_keras_serializable("hepnets")
class MixtureSummary(keras.Layer):
    """A mixture → `pt`, the central 68% from `pt_low` to `pt_high`, and the likelier `charge`.

    `pt` is exceeded with the probability `level`, but is at most `cap` / rms(q/pT), and within the
    interval. The cap touches only tracks that may well be far softer than they look. On a steeply
    falling spectrum most of those are, and they would add much rate and little efficiency.
    """

    def __init__(self, level: float = 0.5, cap: float = 1.7, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.level, self.cap = level, cap

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"level": self.level, "cap": self.cap}

    def call(self, mixture: Tensor) -> dict[str, Tensor]:
        # With the batch last, every operation below runs along contiguous rows.
        log_weights, centres, log_scales = ops.unstack(ops.transpose(mixture, (1, 2, 0)))
        weights, sharpness = ops.exp(log_weights), ops.exp(-log_scales)
        # XLA fuses many small operations into one loop. An exported graph, whose batch size is
        # open, pays for each operator instead.
        is_fused = isinstance(mixture.shape[0], int)

        def share_within(limit: Tensor) -> Tensor:
            """The probability that |q/pT| is below `limit` (levels, offsets, batch)."""

            def part(sign: Tensor, weight: Tensor, centre: Tensor, sharpness: Tensor) -> Tensor:
                return weight * sign * ops.sigmoid((limit * sign - centre) * sharpness)

            components = [p[:, None, None] for p in (weights, centres, sharpness)]
            if is_fused:
                each = [*zip(*map(ops.unstack, components), strict=True)]
                return sum(part(sign, *one) for one in each for sign in (1.0, -1.0))
            return ops.sum(part(_SIGNS, *components), axis=(0, 1))

        passes = _LEAST_ARITHMETIC if is_fused else _FEWEST_OPERATORS
        levels = np.array([self.level, 0.84, 0.16], np.float32).reshape(3, 1, 1)
        central, low, high = ops.unstack(1 / _quantiles(share_within, levels, passes))
        negative = ops.sum(weights * ops.sigmoid(-centres * sharpness), axis=0)
        variances = math.pi**2 / 3 / ops.square(sharpness)
        rms = ops.sqrt(ops.sum(weights * (ops.square(centres) + variances), axis=0))
        return {
            "pt": ops.maximum(low, ops.minimum(central, self.cap / rms)),
            "pt_low": low,
            "pt_high": high,
            "charge": ops.where(negative > 0.5, -1.0, 1.0),
        }


def _quantiles(
    share_below: Callable[[Tensor], Tensor], levels: np.ndarray, passes: Sequence[int]
) -> Tensor:
    """(levels, batch) values of 1/pT. Each pass narrows the interval; the last draws a line."""

    def excess(start: Tensor, offsets: np.ndarray) -> Tensor:
        """(levels, offsets, batch)."""
        log_inverse_pt = ops.add(start, offsets[:, None].astype(np.float32))
        return ops.subtract(share_below(ops.exp(log_inverse_pt)), levels)

    start, width = ops.full((1, 1, 1), _LOG_RANGE[0]), _LOG_RANGE[1] - _LOG_RANGE[0]
    for parts in passes[:-1]:
        width /= parts
        is_short = excess(start, width * np.arange(1, parts)) < 0
        start = start + width * ops.sum(ops.cast(is_short, "float32"), axis=1, keepdims=True)
    width /= passes[-1]
    edges = excess(start, width * np.arange(passes[-1] + 1))
    left, right = edges[:, :-1], edges[:, 1:]
    cells = ops.sum(ops.clip(left / ops.minimum(left - right, -1e-12), 0.0, 1.0), axis=1)
    return ops.exp(start[:, 0] + width * cells)
