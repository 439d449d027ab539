"""The losses of the muon networks. Each takes the true q/pT (batch, 1) in 1/GeV, or dxy."""

import keras
from keras import ops

from hepnets.layers import Tensor
from hepnets.muons.models.mixture import chance_above, log_density

_HARD_GEV, _SOFT_WEIGHT = 10.0, 0.1
_DXY_WEIGHT = 0.2  # pT comes first


@keras.saving.register_keras_serializable("hepnets")
def weighted_pt_loss(q_over_pt: Tensor, predicted_gev: Tensor) -> Tensor:
    """The study's w (ΔpT / pT)²: w is pT below 80 GeV, 2.4 pT up to 160 GeV and 10 above."""
    pt = 1 / ops.abs(q_over_pt)
    weight = ops.where(pt < 80, pt, ops.where(pt < 160, 2.4 * pt, 10.0))
    return (weight * ops.square(predicted_gev / pt - 1))[:, 0]


@keras.saving.register_keras_serializable("hepnets")
def inverse_pt_loss(q_over_pt: Tensor, predicted_per_gev: Tensor) -> Tensor:
    """The squared error of 1/pT."""
    return ops.square(predicted_per_gev - ops.abs(q_over_pt))[:, 0]


@keras.saving.register_keras_serializable("hepnets")
def mixture_loss(q_over_pt: Tensor, mixture: Tensor) -> Tensor:
    """The negative log-likelihood of the true q/pT. Tracks that look soft have less gradient.

    Most of a gun's tracks are soft, and would use up a small network. As the weight follows from
    the hits and not from the truth, the distribution that is learnt stays the same.
    """
    loss = -log_density(mixture, q_over_pt)
    weight = _SOFT_WEIGHT + (1 - _SOFT_WEIGHT) * chance_above(mixture, _HARD_GEV)
    return ops.stop_gradient((1 - weight) * loss) + ops.stop_gradient(weight) * loss


@keras.saving.register_keras_serializable("hepnets")
def dxy_loss(dxy_cm: Tensor, head: Tensor) -> Tensor:
    """The negative log-likelihood of the true dxy, under a logistic distribution."""
    centre, scale = ops.unstack(head, axis=1)
    z = (dxy_cm[:, 0] - centre) / scale
    return _DXY_WEIGHT * (ops.log(scale) - z + 2 * ops.softplus(z))


# A network is trained through those of its outputs that have one of these names.
HEAD_LOSSES = {
    "pt_head": weighted_pt_loss,
    "inverse_pt_head": inverse_pt_loss,
    "mixture": mixture_loss,
    "dxy_head": dxy_loss,
}
