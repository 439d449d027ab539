"""The content of `metrics.json` for one model. Each figure's error is under `NAME_error`."""

import numpy as np

from hepnets.core.files import Json
from hepnets.data.rows import Predictions
from hepnets.muons.judging import deployed, displaced, plateau, study, trigger
from hepnets.muons.judging.binned import (
    ETA_EDGES,
    bias_and_resolution,
    bin_of,
    binned_fraction,
    binned_residuals,
    fraction,
    share,
)
from hepnets.muons.judging.digest import Digest
from hepnets.muons.judging.spectrum import Spectrum
from hepnets.muons.tracks import CSC_SLOTS, Tracks, combination_name
from hepnets.reporting.bootstrap import Bootstrap, error_of, ratio

PT_EDGES_GEV = np.array([1, 2, 3, 4, 5, 7, 10, 14, 20, 28, 40, 60, 100, 200, 500, 10_000])
TURN_ON_EDGES_GEV = np.array([*range(16), *range(16, 40, 2), *range(40, 60, 5), 60, 70, 80, 100])
TURN_ON_THRESHOLDS_GEV = (5, 10, trigger.MAIN_THRESHOLD_GEV, 35)


def calibrate(true_gev: np.ndarray, predicted_gev: np.ndarray) -> Json:
    """Each threshold's cut on the predicted pT, and the number of validation tracks behind it."""
    windows = [predicted_gev[trigger.at_threshold(true_gev, pt)] for pt in trigger.THRESHOLDS_GEV]
    cuts = trigger.monotonic_cuts(
        lambda pool: trigger.cut_and_interval(np.concatenate([windows[place] for place in pool])),
        len(windows),
    )
    return {
        "threshold_gev": list(trigger.THRESHOLDS_GEV),
        "validation_tracks": [len(window) for window in windows],
        **dict(zip(trigger.CUT_NAMES, cuts.tolist(), strict=True)),
    }


def judge(tracks: Tracks | Digest, columns: Predictions, calibration: Json) -> Json:
    """A model's metrics at the calibrated cuts: single figures, then the report's curves.

    If the tracks have the deployed trigger's pT, the same figures for it are under `deployed`.
    """
    tracks = tracks if isinstance(tracks, Digest) else Digest.of(tracks)
    metrics = _figures(tracks, columns, calibration)
    if (trigger_gev := tracks.trigger_pt_gev) is None:
        return metrics
    theirs = {"pt": trigger_gev}
    if tracks.trigger_charge is not None:
        theirs["charge"] = tracks.trigger_charge
    scale = deployed.scale_of(tracks.pt_gev, trigger_gev)
    baseline = _figures(tracks, theirs, deployed.NOMINAL_CUTS, scale)
    baseline |= {"scale": scale, "scale_error": scale * baseline["scale_error"]}
    versus = deployed.versus(tracks.pt_gev, columns["pt"], trigger_gev)
    versus["width_ratio"] = float(ratio(metrics["width"], baseline["width"]))
    return metrics | {"versus_deployed": versus, "deployed": baseline}


def _figures(tracks: Digest, columns: Predictions, calibration: Json, scale: float = 1) -> Json:
    """The cuts apply to the predicted pT as it is, and all else to that pT over `scale`."""
    true_gev, predicted_gev = tracks.pt_gev, columns["pt"]
    unscaled_gev = predicted_gev if scale == 1 else predicted_gev / scale
    bootstrap = Bootstrap.of(len(tracks))
    curves = study_curves(true_gev, unscaled_gev, bootstrap)
    spectrum = Spectrum.of(true_gev, bootstrap)
    working_points = _working_points(true_gev, predicted_gev, calibration, spectrum)
    residual = unscaled_gev / true_gev - 1
    checks = _charge_and_interval(tracks, columns)
    predicted = ~np.isnan(predicted_gev)

    metrics: Json = {"tracks": len(tracks), "unpredicted": int((~predicted).sum())}
    for name in ("f1", "accuracy", "mae"):
        for pt in study.QUOTED_GEV:
            metrics |= _entry(curves, name, pt, f"{name}_{pt}")
    place = working_points["threshold_gev"].index(main := trigger.MAIN_THRESHOLD_GEV)
    for name in ("rate", "efficiency"):
        metrics |= _entry(working_points, name, place, f"{name}_{main}")
    metrics["no_rate"] = spectrum.why_no_rate(main)
    metrics |= bias_and_resolution(residual) | plateau.width(true_gev, residual)
    metrics |= plateau.efficiencies(tracks, predicted_gev, working_points["cut_gev"][place])
    if "charge" in columns:
        signed = {"pt": unscaled_gev, "charge": columns["charge"]}
        metrics["curvature_offset"] = plateau.curvature_offsets(tracks, signed)
    metrics |= displaced.figures(tracks, columns)

    pt_bins, bins = bin_of(true_gev, PT_EDGES_GEV), len(PT_EDGES_GEV) - 1
    by_pt = {"edges": PT_EDGES_GEV.tolist(), **binned_residuals(residual, pt_bins, bins)}
    for name, passed in checks.items():
        metrics |= share(name, passed[predicted])
        by_pt |= binned_fraction(name, passed, np.where(predicted, pt_bins, bins), bins)
    by_eta = binned_residuals(residual, bin_of(np.abs(tracks.eta), ETA_EDGES), len(ETA_EDGES) - 1)
    return metrics | {
        "study_curves": curves,
        "working_points": working_points,
        "turn_on": _turn_on_curves(true_gev, predicted_gev, working_points),
        "by_pt": by_pt,
        "by_eta": {"edges": ETA_EDGES.tolist(), **by_eta},
        "by_combination": _by_combination(tracks.combination, residual),
    }


def study_curves(
    true_gev: np.ndarray, predicted_gev: np.ndarray, bootstrap: Bootstrap | None = None
) -> Json:
    """`f1`, `accuracy` and `mae` with their errors, at each `threshold_gev` from 0 to 99."""
    bootstrap = bootstrap or Bootstrap.of(len(true_gev))
    f1, accuracy = study.f1_and_accuracy(true_gev, predicted_gev, bootstrap)
    return {
        "threshold_gev": study.THRESHOLDS_GEV.tolist(),
        **_curve("f1", f1),
        **_curve("accuracy", accuracy),
        **_curve("mae", study.mae_gev(true_gev, predicted_gev, bootstrap)),
    }


def _entry(curves: Json, name: str, place: int, key: str) -> Json:
    return {key: curves[name][place], f"{key}_error": curves[f"{name}_error"][place]}


def _curve(name: str, sample_then_replicas: np.ndarray) -> Json:
    # Rounded, since the replicas of one track differ by 1e-16.
    errors = [round(error_of(point), 12) for point in sample_then_replicas.T]
    return {name: sample_then_replicas[0].tolist(), f"{name}_error": errors}


def _working_points(
    true_gev: np.ndarray, predicted_gev: np.ndarray, calibration: Json, spectrum: Spectrum
) -> Json:
    """The rate and efficiency at cuts that were fixed beforehand."""
    thresholds, with_interval = calibration["threshold_gev"], trigger.saved_cuts(calibration)
    cuts = with_interval[0]
    passed, tracks = np.zeros((2, len(cuts)), int)
    for place, threshold in enumerate(thresholds):
        if not np.isnan(cuts[place]):
            window = predicted_gev[trigger.at_threshold(true_gev, threshold)]
            passed[place], tracks[place] = (window >= cuts[place]).sum(), len(window)
    efficiency, error = fraction(passed, tracks)
    rates = spectrum.rates(predicted_gev, with_interval.ravel(), np.tile(thresholds, 3))
    at_cut, at_low_cut, at_high_cut = np.split(rates, len(trigger.CUT_NAMES), axis=1)
    rate, from_cut = _curve("rate", at_cut), (at_low_cut[0] - at_high_cut[0]) / 2
    return {
        **calibration,
        **dict(zip(trigger.CUT_NAMES, with_interval.tolist(), strict=True)),
        "no_rate": list(map(spectrum.why_no_rate, thresholds)),
        "rate": rate["rate"],
        "rate_error": np.hypot(rate["rate_error"], from_cut).tolist(),
        "rate_error_from_cut": from_cut.tolist(),
        "efficiency": efficiency.tolist(),
        "efficiency_error": error.tolist(),
    }


def _turn_on_curves(true_gev: np.ndarray, predicted_gev: np.ndarray, working_points: Json) -> Json:
    bins, count = bin_of(true_gev, TURN_ON_EDGES_GEV), len(TURN_ON_EDGES_GEV) - 1
    curves: Json = {"edges": TURN_ON_EDGES_GEV.tolist()}
    cuts = np.array(working_points["cut_gev"])
    for threshold, cut in zip(working_points["threshold_gev"], cuts, strict=True):
        if threshold in TURN_ON_THRESHOLDS_GEV and not np.isnan(cut):
            curves |= binned_fraction(f"efficiency_{threshold}", predicted_gev >= cut, bins, count)
    return curves


def _charge_and_interval(tracks: Digest, columns: Predictions) -> dict[str, np.ndarray]:
    """Which tracks get the wrong charge, and which lie in their interval, if the model says."""
    flags = {}
    if "charge" in columns:
        flags["wrong_charge"] = columns["charge"] * tracks.charge <= 0
    if "pt_low" in columns:
        true_gev = tracks.pt_gev
        flags["coverage_68"] = (columns["pt_low"] <= true_gev) & (true_gev <= columns["pt_high"])
    return {name: flag & ~np.isnan(columns["pt"]) for name, flag in flags.items()}


def _by_combination(combination: np.ndarray, residual: np.ndarray) -> Json:
    """Bias and resolution for each combination of CSC stations that occurs, commonest first."""
    count = 2 ** len(CSC_SLOTS)
    figures = {
        "stations": [combination_name(one) for one in range(count)],
        "unpredicted": np.bincount(combination[np.isnan(residual)], minlength=count).tolist(),
        **binned_residuals(residual, combination, count),
    }
    tracks = figures["tracks"]
    order = sorted(np.flatnonzero(tracks), key=lambda one: -tracks[one])
    return {key: [values[one] for one in order] for key, values in figures.items()}
