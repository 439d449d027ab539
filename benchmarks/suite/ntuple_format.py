"""Simulated tracks as a Run-3 EMTFNtuple. uproot cannot write the flat one's vectors of vectors."""

from pathlib import Path

import awkward as ak
import numpy as np
import uproot

from hepnets.muons import Tracks
from hepnets.muons.tracks import BEND, CSC_SLOTS, MASK, PHI, RING, STATION_SLOTS, THETA
from suite.jet_formats import write_tree

TRACKS_IN_AN_EVENT = 2
HITS_FOR_A_TRACK = 12  # as in collisions, where most belong to no track


def write_ntuple(tracks: Tracks, path: Path) -> None:
    """Each track lies at its offline muon."""
    count = len(tracks)
    hits = tracks.hits[:, :HITS_FOR_A_TRACK].astype(np.int32)
    slot = np.broadcast_to(np.arange(HITS_FOR_A_TRACK), hits.shape[:2])
    station, references = np.ones(slot.shape), {}
    first = np.arange(count) % TRACKS_IN_AN_EVENT * HITS_FOR_A_TRACK
    for number, slots in enumerate(STATION_SLOTS, 1):
        station[:, slots] = number
        masks = hits[:, slots, MASK]
        index = first + np.take(slots, masks.argmin(axis=1))
        references[f"hitref{number}"] = np.where(masks.all(axis=1), -1, index).astype(np.int32)
    random = np.random.default_rng(0)
    small = {
        "station": station,
        "ring": hits[..., RING],
        "chamber": random.integers(1, 19, slot.shape),
        "pattern": 10 - 2 * np.abs(hits[..., BEND]) + (hits[..., BEND] < 0),
        "type": 1 + (slot >= len(CSC_SLOTS)),
        "neighbor": 0 * slot,
        "bx": 0 * slot,
    }
    charge = np.sign(tracks.q_over_pt).astype(np.int16)
    muon = {"pt": tracks.pt_gev, "eta": tracks.eta, "phi": tracks.phi}
    track = {
        "mode": tracks.mode,
        "endcap": tracks.endcap,
        "sector": tracks.sector,
        "bx": 0 * charge,
    }
    groups = {
        "emtfHit": _shorts(small) | {"emtf_phi": hits[..., PHI], "emtf_theta": hits[..., THETA]},
        "emtfTrack": muon
        | {"phi": np.degrees(tracks.phi), "q": charge}
        | _shorts(track)
        | references,
        "recoMuon": muon
        | {f"{x}St{n}": muon[x] for x in ("eta", "phi") for n in (1, 2)}
        | {"charge": charge, "isMediumMuon": charge != 0},
    }
    events = count // TRACKS_IN_AN_EVENT
    branches = {
        name: ak.from_regular(ak.zip({n: v.reshape(events, -1) for n, v in columns.items()}))
        for name, columns in groups.items()
    }
    write_tree(path, "tree", branches, uproot.ZLIB(1))


def _shorts(columns: dict) -> dict[str, np.ndarray]:
    return {name: values.astype(np.int16) for name, values in columns.items()}
