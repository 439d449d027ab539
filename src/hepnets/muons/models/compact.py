"""The default muon model: one small network for every station combination."""

import keras
import numpy as np
from keras import layers

from hepnets.layers import Tensor
from hepnets.layers.scaling import Standardise
from hepnets.muons.inputs import TrackInputs
from hepnets.muons.models.combinations import guarded
from hepnets.muons.models.differences import FoldedDifferences
from hepnets.muons.models.displacement import dxy_head, has_displaced
from hepnets.muons.models.mixture import Mixture, MixtureSummary
from hepnets.muons.tracks import Tracks
from hepnets.training.inference import CompiledModel

_WIDTHS = (64, 64, 48)
_COMPONENTS = 4
# On a falling spectrum the median reads hard muons low, and a little above it the rate is lower.
# But where a misalignment may hide all the bending, that would lengthen pT's upper tail.
_SUMMARIES = {"study": {"level": 0.44, "cap": 1.8}, "trigger": {"level": 0.5, "cap": 1.8}}


def compact_inputs(*, slots: str = "csc") -> TrackInputs:
    return TrackInputs(slots=slots, times=False, robust=True)


def compact(train: Tracks, *, slots: str = "csc") -> keras.Model:
    """Raw hits → folded differences → three dense layers → a mixture over q/pT.

    It also learns dxy if the tracks are displaced, and what an alignment would gain if they say
    how they are misaligned.
    """
    given = compact_inputs(slots=slots).placeholders(train)
    hits = given["hits"]
    features, sense = FoldedDifferences(name="differences")(hits)
    unscaled = CompiledModel(keras.Model(hits, features))(train.slot_hits(hits.shape[1]))
    x = Standardise.fitted_to(np.asarray(unscaled))(features)
    if "misalignment" in given:
        x = layers.Concatenate()([x, 2 * given["misalignment"] - 1])
    for units in _WIDTHS:
        x = layers.Dense(units, "silu")(x)
    outputs = mixture_head(x, hits, train, sense)
    if has_displaced(train):
        head = dxy_head(x, sense)
        outputs |= {"dxy_head": head, **guarded({"dxy": head[:, 0]}, hits, train)}
    return keras.Model(given, outputs, name="compact")


def mixture_head(x: Tensor, hits: Tensor, train: Tracks, *sense: Tensor) -> dict[str, Tensor]:
    """From features to "pt", "pt_low", "pt_high" and "charge", and the "mixture" they come from."""
    mixture = Mixture(name="mixture")(layers.Dense(3 * _COMPONENTS)(x), *sense)
    columns = MixtureSummary(**_SUMMARIES[train.words], name="summary")(mixture)
    return {"mixture": mixture, **guarded(columns, hits, train)}
