"""Muons that miss the beam line: the efficiency for them at a fixed rate of prompt ones."""

import numpy as np

from hepnets.core.files import Json
from hepnets.data.rows import Predictions
from hepnets.muons.judging.binned import (
    bias_and_resolution,
    bin_of,
    binned_fraction,
    binned_residuals,
    share,
)
from hepnets.muons.judging.digest import Digest
from hepnets.muons.judging.plateau import HARD_GEV
from hepnets.muons.judging.spectrum import Spectrum
from hepnets.reporting.bootstrap import Bootstrap

PROMPT_CM = 5
QUOTED_CM = (25, 100)
PROMPT_RATE = 0.02  # a perfect trigger has it at 9.6 GeV
DXY_EDGES_CM = np.array([0, PROMPT_CM, 15, 25, 35, 50, 65, 80, 100, 125, 150])
_LEAST_SHARE = 0.01  # of displaced tracks, for a sample to be judged as such
_THRESHOLD_GEV = 10  # for which the prompt tracks must give a rate


def figures(tracks: Digest, columns: Predictions) -> Json:
    """Of hard muons, under `displaced`. Nothing for a prompt sample."""
    size_cm = np.abs(tracks.dxy_cm)
    is_prompt, is_hard = size_cm < PROMPT_CM, tracks.pt_gev >= HARD_GEV
    if np.mean(~is_prompt) < _LEAST_SHARE:
        return {}
    bins, count = bin_of(size_cm[is_hard], DXY_EDGES_CM), len(DXY_EDGES_CM) - 1
    by_dxy: Json = {"edges": DXY_EDGES_CM.tolist()}
    found: Json = {"no_cut": "no tracks"}
    if is_prompt.any():
        spectrum = Spectrum.of(tracks.pt_gev[is_prompt], Bootstrap.of(int(is_prompt.sum())))
        found["no_cut"] = spectrum.why_no_rate(_THRESHOLD_GEV)
    if not found["no_cut"]:
        cut, low, high = _cut_and_interval(columns["pt"][is_prompt], spectrum.weighted.weights)
        hard_gev, hard_cm = columns["pt"][is_hard], size_cm[is_hard]
        quoted = hard_gev[(hard_cm >= QUOTED_CM[0]) & (hard_cm < QUOTED_CM[1])]
        found |= {"cut_gev": float(cut), **share("efficiency", quoted > cut)}
        from_cut = np.count_nonzero((quoted > low) & (quoted <= high)) / max(len(quoted), 1) / 2
        found["efficiency_error"] = float(np.hypot(found["efficiency_error"], from_cut))
        by_dxy |= binned_fraction("efficiency", hard_gev > cut, bins, count)
    if "dxy" in columns:
        residual_cm = columns["dxy"][is_hard] - tracks.dxy_cm[is_hard]
        found |= bias_and_resolution(residual_cm)
        by_dxy |= binned_residuals(residual_cm, bins, count)
    return {"displaced": found | {"by_dxy": by_dxy}}


def _cut_and_interval(predicted_gev: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The lowest pT that at most `PROMPT_RATE` of the weight exceeds, and its 68% interval."""
    order = np.argsort(-predicted_gev)
    rates = weights[order].cumsum()
    error = np.linalg.norm(weights[order][rates <= PROMPT_RATE])
    places = np.searchsorted(rates, PROMPT_RATE + np.array([0, error, -error]), side="right")
    return predicted_gev[order[places.clip(max=len(order) - 1)]]
