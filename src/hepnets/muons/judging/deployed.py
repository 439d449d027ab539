"""The deployed trigger as a baseline. Its pT is scaled up, so that nominal cuts are efficient."""

import numpy as np

from hepnets.core.files import Json
from hepnets.muons.judging.binned import MIN_TRACKS_FOR_QUANTILES, ONE_SIGMA, share
from hepnets.muons.judging.contrast import contrast
from hepnets.muons.judging.plateau import HARD_GEV, SOFT_GEV, in_width_range
from hepnets.muons.judging.trigger import CUT_NAMES, MAIN_THRESHOLD_GEV, THRESHOLDS_GEV
from hepnets.reporting.bootstrap import Bootstrap, error_of, ratio

NAME = "deployed trigger"
NOMINAL_CUTS: Json = {
    "validation_tracks": [0] * len(THRESHOLDS_GEV),
    **{name: list(THRESHOLDS_GEV) for name in ("threshold_gev", *CUT_NAMES)},
}
_RANK_BINS = 200


def scale_of(true_gev: np.ndarray, trigger_gev: np.ndarray) -> float:
    """The median of trigger / true pT at 25–50 GeV, or at any pT if few tracks are there."""
    rows = in_width_range(true_gev)
    ratios = trigger_gev / true_gev
    return float(np.median(ratios[rows] if rows.sum() >= MIN_TRACKS_FOR_QUANTILES else ratios))


def versus(true_gev: np.ndarray, predicted_gev: np.ndarray, trigger_gev: np.ndarray) -> Json:
    """A model against the deployed trigger, on the same tracks and the same replicas."""
    pair = {NAME: trigger_gev / scale_of(true_gev, trigger_gev), "": predicted_gev}
    return {
        **contrast(true_gev, pair)[""]["versus_first"],
        "width_ratio_error": _width_ratio_error(true_gev, predicted_gev, trigger_gev),
        **_soft_at_equal_efficiency(true_gev, predicted_gev, trigger_gev),
    }


def _soft_at_equal_efficiency(
    true_gev: np.ndarray, predicted_gev: np.ndarray, trigger_gev: np.ndarray
) -> Json:
    """With the model cut so as to pass as many hard muons as the deployed trigger does."""
    is_hard = true_gev >= HARD_GEV
    needed = np.count_nonzero(trigger_gev[is_hard] >= MAIN_THRESHOLD_GEV)
    descending = -np.sort(-predicted_gev[is_hard])  # NaN comes last
    cut = float(descending[needed - 1]) if needed >= MIN_TRACKS_FOR_QUANTILES else np.nan
    soft = predicted_gev[(true_gev < SOFT_GEV) & ~np.isnan(cut)]
    return {"cut_gev": cut, **share("soft_passing", soft >= cut)}


def _width_ratio_error(
    true_gev: np.ndarray, predicted_gev: np.ndarray, trigger_gev: np.ndarray
) -> float:
    rows = np.flatnonzero(in_width_range(true_gev))
    if np.isfinite(predicted_gev[rows]).sum() < MIN_TRACKS_FOR_QUANTILES:
        return np.nan
    bootstrap = Bootstrap.of(len(rows))
    low, _, high = _quantiles(predicted_gev[rows] / true_gev[rows], bootstrap)
    their_low, scale, their_high = _quantiles(trigger_gev[rows] / true_gev[rows], bootstrap)
    return error_of(ratio((high - low) * scale, their_high - their_low))


def _quantiles(values: np.ndarray, bootstrap: Bootstrap) -> np.ndarray:
    """(3, 1 + replicas): the median and the ends of the central 68%, from bins of equal counts."""
    order = np.argsort(values)[: np.isfinite(values).sum()]
    bins = min(_RANK_BINS, len(order))
    counts = bootstrap[order].histogram(np.arange(len(order)) * bins // len(order), bins)
    below = np.cumulative_sum(counts, axis=1, include_initial=True)
    edges = np.quantile(values[order], np.linspace(0, 1, bins + 1))
    return np.transpose([np.interp(ONE_SIGMA * row[-1], row, edges) for row in below])
