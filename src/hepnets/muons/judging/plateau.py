"""What the trigger group asks of hard muons: a narrow pT, and the same efficiency everywhere."""

import numpy as np

from hepnets.core.files import Json
from hepnets.data.geometry import wrap_phi
from hepnets.data.rows import Predictions
from hepnets.muons.judging.binned import (
    ETA_EDGES,
    bias_and_resolution,
    bin_of,
    binned_fraction,
    binned_residuals,
    share,
)
from hepnets.muons.judging.digest import Digest

HARD_GEV, SOFT_GEV = 25, 15
WIDTH_RANGE_GEV = (HARD_GEV, 50)
PHI_EDGES_DEGREES = np.linspace(-180, 180, 13)
RATIO_EDGES = 2 ** np.linspace(-2, 2, 21)
MODES = 16
SIDES = ("μ−, − endcap", "μ+, − endcap", "μ−, + endcap", "μ+, + endcap")


def in_width_range(true_gev: np.ndarray) -> np.ndarray:
    return (true_gev >= WIDTH_RANGE_GEV[0]) & (true_gev < WIDTH_RANGE_GEV[1])


def width(true_gev: np.ndarray, residual: np.ndarray) -> Json:
    """Of predicted / true pT at 25–50 GeV: half the central 68%, the median and a histogram."""
    residual = residual[in_width_range(true_gev)]
    figures = bias_and_resolution(residual)
    ratios = np.clip(1 + residual[~np.isnan(residual)].astype(float), *RATIO_EDGES[[0, -1]])
    return {
        "width": figures["resolution"],
        "width_error": figures["resolution_error"],
        "scale": 1 + figures["bias"],
        "scale_error": figures["bias_error"],
        "by_ratio": {
            "edges": RATIO_EDGES.tolist(),
            "tracks": np.histogram(ratios, RATIO_EDGES)[0].tolist(),
        },
    }


def efficiencies(tracks: Digest, predicted_gev: np.ndarray, cut_gev: float) -> Json:
    """The shares of hard and of soft muons that pass a cut, and the first by group."""
    passed, is_tried = predicted_gev >= np.float64(cut_gev), not np.isnan(cut_gev)
    is_hard = (tracks.pt_gev >= HARD_GEV) & is_tried
    eta, charge, hard = tracks.eta[is_hard], tracks.charge[is_hard], passed[is_hard]
    side = np.where(np.isnan(eta), len(SIDES), 2 * (eta > 0) + (charge > 0))

    def by(bins: np.ndarray, count: int, **labels: list) -> Json:
        return labels | binned_fraction("efficiency", hard, bins, count)

    def between(values: np.ndarray, edges: np.ndarray) -> Json:
        return by(bin_of(values, edges), len(edges) - 1, edges=edges.tolist())

    return {
        **share("plateau_efficiency", hard),
        **share("soft_passing", passed[(tracks.pt_gev < SOFT_GEV) & is_tried]),
        "plateau": {
            "by_mode": by(tracks.mode[is_hard], MODES, mode=list(range(MODES))),
            "by_eta": between(np.abs(eta), ETA_EDGES),
            "by_phi": between(_degrees(tracks.phi[is_hard]), PHI_EDGES_DEGREES),
            "by_endcap": by(side // 2, 2, endcap=[-1, 1]),
            "by_charge": by((charge > 0).astype(int), 2, charge=[-1, 1]),
            "by_side": by(side, len(SIDES), side=list(SIDES)),
        },
    }


def curvature_offsets(tracks: Digest, columns: Predictions) -> Json:
    """Predicted − true q/pT of hard muons, in 1/TeV, by φ in each endcap.

    A misalignment shifts it alike for both charges. An error of scale does so oppositely, and
    leaves the median at zero.
    """
    is_hard, edges = tracks.pt_gev >= HARD_GEV, PHI_EDGES_DEGREES[::2]
    with np.errstate(divide="ignore", invalid="ignore"):
        predicted = np.sign(columns["charge"][is_hard]) / columns["pt"][is_hard]
    offset = 1000 * (predicted - tracks.charge[is_hard] / tracks.pt_gev[is_hard])
    bins, count = bin_of(_degrees(tracks.phi[is_hard]), edges), len(edges) - 1
    in_endcap = {"plus": tracks.eta[is_hard] > 0, "minus": tracks.eta[is_hard] < 0}
    offsets = {}
    for name, rows in in_endcap.items():
        found = binned_residuals(offset[rows], bins[rows], count)
        # From the ranks of some dozens of tracks, an error is too often small by chance.
        normal = np.sqrt(np.pi / 2 / np.maximum(found["tracks"], 1)) * found["resolution"]
        errors = np.maximum(found["bias_error"], normal)
        offsets[name] = {"edges": edges.tolist(), **found, "bias_error": errors.tolist()}
    return offsets


def _degrees(phi: np.ndarray) -> np.ndarray:
    return np.degrees(wrap_phi(phi)).clip(-180, 179.99)
