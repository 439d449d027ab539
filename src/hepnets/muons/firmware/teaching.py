"""What a muon student learns from: its loss, and tracks beyond those of the files."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from keras import ops

from hepnets.data.rows import Columns
from hepnets.layers import Tensor
from hepnets.muons.models.lessons import add_outliers
from hepnets.muons.tracks import MASK, PHI, Tracks

# A network's outputs are of order one: log₂ pT from here, a logit, and dxy in this unit.
TYPICAL_LOG_PT, TYPICAL_DXY_CM = 3.0, 32.0

_FOCUS_GEV = 17.0  # near the cut of the 22 GeV trigger
_HARD_GEV, _SAFE_GEV = 40.0, 24.0
_COPIES, _COPIED_FROM_GEV, _JITTER_UNITS = 6, 8.0, 1.5


def loss(targets: Tensor, head: Tensor) -> Tensor:
    """Follows the teacher's pT most closely where trigger thresholds lie.

    `head` holds the outputs for the mirrored track, and last whether it was mirrored.
    """
    taught_log_pt, q_over_pt, taught_dxy_cm = ops.unstack(targets, axis=1)
    output, logit, *dxy, mirrored = ops.unstack(head, axis=1)
    log_pt, sense = output + TYPICAL_LOG_PT, 1 - 2 * mirrored

    def focused(log_pt: Tensor) -> Tensor:
        return ops.sigmoid(2.3 * (log_pt - math.log2(_FOCUS_GEV)))

    # Real spectra fall faster than a gun's, so a soft track that is taken for hard costs more.
    abundance = ops.clip(_FOCUS_GEV * 2**-taught_log_pt, 0.7, 5)
    # The hard muons that an outlying hit puts at risk are few, but they set the plateau.
    is_hard = ops.cast(ops.abs(q_over_pt) < 1 / _HARD_GEV, "float32")
    shortfall = ops.relu(ops.minimum(taught_log_pt, math.log2(_SAFE_GEV)) - log_pt)
    return (
        4 * abundance * _gentle(focused(log_pt) - focused(taught_log_pt), 0.4)
        + 0.7 * is_hard * _gentle(shortfall, 0.2)
        + 0.025 * _gentle(log_pt - taught_log_pt, 0.2)
        + 0.006 * ops.softplus(-logit * sense * ops.sign(q_over_pt))
        + sum(0.1 * _gentle(own - sense * taught_dxy_cm / TYPICAL_DXY_CM, 0.2) for own in dxy)
    )


def _gentle(error: Tensor, knee: float) -> Tensor:
    """Quadratic below the knee, and linear above."""
    return ops.sqrt(ops.square(error) + knee**2) - knee


def variations(tracks: Tracks, taught: Columns) -> Iterator[Tracks]:
    """Copies of the tracks that might pass a cut, with each φ moved a little and a few far."""
    random, chosen = np.random.default_rng(0), tracks[taught["pt"] > _COPIED_FROM_GEV]
    for _ in range(_COPIES if len(chosen) else 0):
        copy = replace(chosen, hits=chosen.hits.copy())
        is_there = copy.hits[..., MASK] == 0
        copy.hits[is_there, PHI] += np.rint(random.normal(0, _JITTER_UNITS, is_there.sum()))
        add_outliers(copy.hits, copy)
        yield copy
