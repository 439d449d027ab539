"""The default muon model: one small network for every station combination."""

import keras
import numpy as np
from keras import layers

from hepnets.core.errors import check_choice
from hepnets.layers.scaling import Standardise
from hepnets.muons.models.combinations import guarded
from hepnets.muons.models.differences import FoldedDifferences
from hepnets.muons.models.mixture import Mixture, MixtureSummary
from hepnets.muons.tracks import CSC_SLOTS, FIELDS, SLOTS, Tracks
from hepnets.training.inference import CompiledModel

_SLOT_COUNTS = {"csc": len(CSC_SLOTS), "all": len(SLOTS)}
_WIDTHS = (64, 64, 48)
_COMPONENTS = 4


def compact(train: Tracks, *, slots: str = "csc") -> keras.Model:
    """Raw hits → folded differences → three dense layers → a mixture over q/pT.

    The input is {"hits": (batch, 5, 7)}, or 12 slots for `slots="all"`. The outputs are "pt",
    "pt_low", "pt_high" and "charge", each (batch,), and the "mixture" that they come from.
    """
    check_choice("slots", slots, _SLOT_COUNTS)
    hits = keras.Input((_SLOT_COUNTS[slots], len(FIELDS)), name="hits")
    features, sense = FoldedDifferences(name="differences")(hits)
    unscaled = CompiledModel(keras.Model(hits, features))(train.slot_hits(hits.shape[1]))
    x = Standardise.fitted_to(np.asarray(unscaled))(features)
    for units in _WIDTHS:
        x = layers.Dense(units, "silu")(x)
    mixture = Mixture(name="mixture")(layers.Dense(3 * _COMPONENTS)(x), sense)
    columns = guarded(MixtureSummary(name="summary")(mixture), hits, train)
    return keras.Model({"hits": hits}, {"mixture": mixture, **columns}, name="compact")
