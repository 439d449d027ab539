"""Which offline or generated muon made each track."""

import numpy as np

from hepnets.data.geometry import wrap_phi
from hepnets.data.ragged import runs
from hepnets.muons.readers.faults import MAX_Q_OVER_PT
from hepnets.muons.readers.ntuples.events import Objects
from hepnets.muons.readers.ntuples.layouts import MuonBranches

NO_MUON = -1
_ETA_RANGE = (1.2, 2.4)
_OFFLINE_CONE = 0.2
_FAILED_ETA = -99  # an extrapolation that fails leaves −999 or −9999
# On its way to station 2, a muon's φ falls by this times q/p. Fitted to the simulator's field.
TURN_GEV = 4.2


def condition(source: MuonBranches) -> str:
    """What holds for a matched track, as a cut flow shows it."""
    if source.are_generated:
        return "matched to a generated muon"
    return "matched to a medium offline muon with {} < |η| < {}".format(*_ETA_RANGE)


def matched(
    tracks: Objects, is_candidate: np.ndarray, muons: Objects, source: MuonBranches
) -> np.ndarray:
    """For each track, the place of its muon among `muons`, or `NO_MUON`.

    Each muon picks its nearest candidate. Of the muons that pick one track, the nearest gets it.
    """
    is_wanted = muons["pt"] >= 1 / MAX_Q_OVER_PT
    if not source.are_generated:
        size = np.abs(muons["eta"])
        is_wanted &= (muons["medium"] == 1) & (size > _ETA_RANGE[0]) & (size < _ETA_RANGE[1])

    candidates = np.flatnonzero(is_candidate)
    event = tracks.event[candidates]
    track = candidates.repeat(muons.counts[event])
    muon = runs(muons.starts[event], muons.counts[event])
    track, muon = track[is_wanted[muon]], muon[is_wanted[muon]]
    if source.link:
        index = muon - muons.starts[tracks.event[track]]
        pairs = np.flatnonzero((tracks["muon"][track] == index) & (tracks["unique"][track] == 1))
    else:
        eta, phi = _at_chambers(muons, source)
        turn = wrap_phi(np.radians(tracks["phi"][track]) - phi[muon])
        distance = np.hypot(tracks["eta"][track] - eta[muon], turn)
        cone = _generated_cone(muons["pt"][muon]) if source.are_generated else _OFFLINE_CONE
        pairs = np.flatnonzero(distance < cone)
        for chooser in (muon, track):
            pairs = pairs[_nearest(chooser[pairs], distance[pairs])]
    found = np.full(len(tracks), NO_MUON)
    found[track[pairs]] = muon[pairs]
    return found


def _nearest(owner: np.ndarray, distance: np.ndarray) -> np.ndarray:
    """The place of each owner's least distance, and of equal ones the first."""
    least = np.full(owner.max(initial=0) + 1, np.inf, distance.dtype)
    np.minimum.at(least, owner, distance)
    places = np.flatnonzero(distance == least[owner])
    return places[np.unique(owner[places], return_index=True)[1]]


def of_tracks(values: np.ndarray, muon: np.ndarray) -> np.ndarray:
    """The value of each track's muon, or NaN."""
    return np.append(values, np.float32(np.nan))[muon]  # `NO_MUON` is the last


def truth(muons: Objects, source: MuonBranches) -> list[np.ndarray]:
    """Each muon's q/pT, φ in radians and η."""
    with np.errstate(divide="ignore", invalid="ignore"):  # such a muon is matched to nothing
        q_over_pt = muons["charge"].astype(np.float32) / muons["pt"]
    return [q_over_pt, _radians(muons["phi"], source), muons["eta"]]


def dxy_cm(muons: Objects) -> np.ndarray:
    return muons["vy"] * np.cos(muons["phi"]) - muons["vx"] * np.sin(muons["phi"])


def _at_chambers(muons: Objects, source: MuonBranches) -> tuple[np.ndarray, np.ndarray]:
    """η and φ at station 2, or else at station 1."""
    if "eta_2" not in muons:
        q_over_pt, phi, eta = truth(muons, source)
        with np.errstate(over="ignore", invalid="ignore"):  # a muon along the beam
            return eta, phi - TURN_GEV * q_over_pt / np.cosh(eta)
    reached = muons["eta_2"] > _FAILED_ETA
    eta, phi = (np.where(reached, muons[f"{x}_2"], muons[f"{x}_1"]) for x in ("eta", "phi"))
    return eta, _radians(phi, source)


def _generated_cone(pt_gev: np.ndarray) -> np.ndarray:
    """The flat ntuplizer's. It widens for soft muons, which scatter on their way."""
    return np.maximum(0.5 - 0.08 * np.log2(pt_gev), 0.15)


def _radians(phi: np.ndarray, source: MuonBranches) -> np.ndarray:
    return np.radians(phi) if source.in_degrees else phi
