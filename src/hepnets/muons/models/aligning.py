"""Aligning a trained network to a detector, with muons whose momentum is known."""

from typing import NamedTuple

import keras
import numpy as np

from hepnets.core.files import Json
from hepnets.data.rows import Columns
from hepnets.errors import InputError
from hepnets.muons.alignment import Alignment, fitting
from hepnets.muons.models.mixture import log_density
from hepnets.muons.models.network import PtNetwork
from hepnets.muons.simulator.gun import simulate
from hepnets.muons.tracks import Tracks
from hepnets.training.inference import CompiledModel
from hepnets.training.protocols import Predictor

FOLDS = 5
_SHARES = np.linspace(0, 1, 21, dtype=np.float32)
_LEAST_LOG_DENSITY = -2.0  # so that a mismatched muon has no say in the share
_BATCH_TRACKS = 1024
# The gun for new cuts, which covers every threshold's window.
_CUT_TRACKS, _CUT_PT_RANGE_GEV = 300_000, (4.0, 56.0)


class Aligned(NamedTuple):
    predictor: PtNetwork
    held_out: Columns  # each muon's prediction, with offsets that were fitted without it
    facts: Json


def alignable(predictor: Predictor, run: str) -> PtNetwork:
    if not isinstance(predictor, PtNetwork):
        raise InputError(
            f"{run}: only a single floating-point network can be aligned, such as compact"
        )
    if predictor.inputs.words != "trigger":
        raise InputError(
            f"{run}: only a network on the trigger's words can be aligned, and this one takes the "
            "study's; train one on tracks of `hepnets muons simulate --detector run2`"
        )
    return predictor


def aligned(network: PtNetwork, tracks: Tracks) -> Aligned:
    """No weight changes, so the spectrum of these muons never becomes the network's prior."""
    fitting.check_enough(network.inputs.taken(tracks, network.name))
    alignment, corrected = fitting.fit(tracks), _corrected_out_of_fold(tracks)
    is_told, used = "misalignment" in network.body.input, fitting.usable(tracks)
    share = _share_left(network, corrected[used]) if is_told else 1.0
    facts = {
        "muons": len(tracks),
        "fitted_muons": int(used.sum()),
        "folds": FOLDS,
        "misalignment_left": share if is_told else None,
        "offsets": alignment.listed(tracks[used]),
    }
    held_out = network.aligned(None, share).predict(corrected)
    return Aligned(network.aligned(alignment, share), held_out, facts)


def tracks_for_cuts(network: PtNetwork) -> Tracks:
    """A few hundred muons, which a trigger has selected, could not fix its cuts."""
    gun = simulate(_CUT_TRACKS, pt_range=_CUT_PT_RANGE_GEV, detector="run2")
    return network.as_installed(gun)


def _corrected_out_of_fold(tracks: Tracks) -> Tracks:
    corrected, fold = Alignment.none().corrected(tracks), np.arange(len(tracks)) % FOLDS
    for own in (fold == number for number in range(FOLDS)):
        corrected.hits[own] = fitting.fit(tracks[~own]).corrected(tracks[own]).hits
    return corrected


def _share_left(network: PtNetwork, tracks: Tracks) -> float:
    """The share of the simulator's misalignment that suits these tracks, by their likelihood."""
    body = network.body
    mixtures = CompiledModel(keras.Model(body.input, body.output["mixture"]))
    arrays = {"hits": tracks.slot_hits(body.input["hits"].shape[1]), "road": tracks.road}

    def log_likelihood(share: float) -> float:
        given = arrays | {"misalignment": np.full((len(tracks), 1), share)}
        mixture = mixtures.predict(
            len(tracks), lambda rows: {key: given[key][rows] for key in body.input}, _BATCH_TRACKS
        )
        each = np.asarray(log_density(mixture, tracks.q_over_pt[:, None]), float)
        return np.logaddexp(each, _LEAST_LOG_DENSITY).sum()

    scores = np.array([log_likelihood(share) for share in _SHARES])
    return round(float(np.average(_SHARES, weights=np.exp(scores - scores.max()))), 3)
