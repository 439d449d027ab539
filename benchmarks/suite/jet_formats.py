"""Jets written in the layouts of the public data sets. They need PDG codes."""

import pickle
from collections.abc import Mapping
from pathlib import Path

import awkward as ak
import h5py
import hdf5plugin
import numpy as np
import uproot

from hepnets.jets import Jets

TOP_SLOTS = 200
BASKET_ENTRIES = 5000
FLAGS = ("Photon", "NeutralHadron", "ChargedHadron", "Electron", "Muon")
VERTEX_COLUMNS = (
    "ptrel",
    "enration",
    "deltaR",
    "mass",
    "normchi2",
    "dxy",
    "dxysig",
    "d3d",
    "d3dsig",
)
FLAG_OF_TYPE = np.array([0, 1, 2, 2, 3, 3, 4, 4, 5])
CHARGE_OF_TYPE = np.array([0, 0, 1, -1, 1, -1, 1, -1, 0], np.int32)


def energyflow_arrays(jets: Jets, slots: int | None = None) -> dict[str, np.ndarray]:
    padded = jets.pad([jets.pt_gev, jets.rapidity, jets.phi, jets.pdg_id], slots=slots)
    return {"X": padded.astype(np.float64), "y": jets.labels}


def write_energyflow(jets: Jets, path: Path) -> None:
    np.savez_compressed(path, **energyflow_arrays(jets))


def write_top(jets: Jets, path: Path) -> None:
    names = [f"{name}_{i}" for i in range(TOP_SLOTS) for name in ("E", "PX", "PY", "PZ")]
    rows = np.zeros(len(jets), [("momenta", "f4", len(names)), ("is_signal_new", "i8")])
    padded = jets.pad(list(_cartesian(jets).values()), slots=TOP_SLOTS)
    rows["momenta"], rows["is_signal_new"] = padded.reshape(len(jets), -1), jets.labels
    with h5py.File(path, "w") as file:
        blosc = hdf5plugin.Blosc("blosclz")
        table = file.create_dataset("table/table", data=rows, chunks=(40,), **blosc)
        table.attrs["momenta_kind"] = np.bytes_(pickle.dumps(names, 0))
        file["table"].attrs["pandas_type"] = np.bytes_("frame_table")


def write_jetclass_root(jets: Jets, path: Path) -> None:
    write_tree(path, "tree", _jetclass(jets), uproot.LZ4(1))


def write_jetclass_parquet(jets: Jets, path: Path) -> None:
    ak.to_parquet(ak.Array(_jetclass(jets)), path, extensionarray=False)


def write_converted_qg(jets: Jets, path: Path) -> None:
    """As the Particle Transformer's repository converts the quark and gluon set."""
    columns = {n: column for n, column in _jetclass(jets).items() if not n.startswith("part_d")}
    columns["part_pid"] = ak.unflatten(jets.pdg_id.astype(np.float32), jets.counts)
    columns["label"] = columns.pop("jet_label")
    ak.to_parquet(ak.Array(columns), path, extensionarray=False, compression="LZ4")


def write_atlas(jets: Jets, path: Path) -> None:
    """Uncompressed, so that the bare call only copies."""
    momenta = [1000 * jets.pt_gev, jets.rapidity, jets.phi, 1000 * _cartesian(jets)["energy"]]
    with h5py.File(path, "w") as file:
        for name, values in zip(("pt", "eta", "phi", "E"), momenta, strict=True):
            file[f"fjet_clus_{name}"] = jets.pad([values], slots=TOP_SLOTS)[..., 0]
        file["labels"], file["weights"] = jets.labels, np.ones(len(jets), np.float32)


def write_pfnano(jets: Jets, path: Path) -> None:
    write_tree(path, "Events", _cms(jets, "PFCands", "pFCandsIdx"), uproot.ZLIB(1))


def write_pfnano_with_vertices(jets: Jets, path: Path) -> None:
    """Two secondary vertices a jet."""
    events, random = len(jets) // 2, np.random.default_rng(0)
    vertices = {name: random.random(4 * events, np.float32) for name in VERTEX_COLUMNS}
    vertices["jetIdx"] = np.tile(np.int32([0, 0, 1, 1]), events)
    collections = _cms(jets, "PFCands", "pFCandsIdx")
    collections["FatJetSVs"] = ak.unflatten(ak.zip(vertices), np.full(events, 4))
    write_tree(path, "Events", collections, uproot.ZLIB(1))


def write_nanoaod(jets: Jets, path: Path) -> None:
    """With zlib, which unpacks sooner than the LZMA of CMS's own files and so favours uproot."""
    write_tree(path, "Events", _cms(jets, "PFCand", "pfCandIdx"), uproot.ZLIB(1))


def write_delphes(jets: Jets, path: Path) -> None:
    """Delphes's branches as an RNTuple, since uproot cannot write references to a TTree."""
    pairs, particles, jet_pt = _two_an_event(jets)
    ids = ak.values_astype(ak.local_index(particles), np.int32)
    members = {"PT": "pt", "Eta": "eta", "Phi": "phi", "Mass": "mass", "PID": "pdgId"}
    candidates = {name: particles[own] for name, own in members.items()} | {"fUniqueID": ids}
    references = ak.unflatten(ak.unflatten(ak.flatten(ids), pairs.counts), ak.num(jet_pt))
    constituents = ak.zip({"refs": references}, depth_limit=2)
    branches = {
        "ParticleFlowCandidate": ak.zip(candidates),
        "Jet": ak.zip({"PT": jet_pt, "Constituents": constituents}, depth_limit=2),
    }
    events = ak.Array(branches)
    with uproot.recreate(path, compression=uproot.ZLIB(1)) as file:
        ntuple = file.mkrntuple("Delphes", events.type.content)
        for start in range(0, len(events), BASKET_ENTRIES):
            ntuple.extend(ak.to_packed(events[start : start + BASKET_ENTRIES]))


def _two_an_event(jets: Jets) -> tuple[Jets, ak.Array, ak.Array]:
    """The jets that pair up, and each event's particles and jet pT. No particle is in no jet."""
    pairs = jets[: len(jets) // 2 * 2]
    counts = pairs.counts.reshape(-1, 2).sum(axis=1)
    momenta = {"pt": pairs.pt_gev, "eta": pairs.rapidity, "phi": pairs.phi}
    flat = momenta | {"mass": np.zeros_like(pairs.phi), "pdgId": pairs.pdg_id}
    jet_pt = ak.sum(ak.unflatten(pairs.pt_gev, pairs.counts), axis=1)
    return pairs, ak.unflatten(ak.zip(flat), counts), ak.unflatten(jet_pt, np.full(len(counts), 2))


def _cms(jets: Jets, name: str, index: str) -> dict[str, ak.Array]:
    pairs, particles, jet_pt = _two_an_event(jets)
    owners = np.repeat(np.arange(len(pairs), dtype=np.int32) % 2, pairs.counts)
    places = ak.values_astype(ak.local_index(particles), np.int32)
    links = ak.zip({"jetIdx": ak.unflatten(owners, ak.num(particles)), index: places})
    return {name: particles, f"FatJet{name}": links, "FatJet": ak.zip({"pt": jet_pt})}


def _cartesian(jets: Jets) -> dict[str, np.ndarray]:
    return {
        "energy": jets.pt_gev * np.cosh(jets.rapidity),
        "px": jets.pt_gev * np.cos(jets.phi),
        "py": jets.pt_gev * np.sin(jets.phi),
        "pz": jets.pt_gev * np.sinh(jets.rapidity),
    }


def _jetclass(jets: Jets) -> dict[str, ak.Array]:
    charge = CHARGE_OF_TYPE[jets.particle_type]
    flat = _cartesian(jets) | {"charge": charge}
    flat |= {f"is{name}": FLAG_OF_TYPE[jets.particle_type] == i for i, name in enumerate(FLAGS)}
    random = np.random.default_rng(0)
    for name in ("d0val", "d0err", "dzval", "dzerr"):
        flat[name] = random.random(len(charge), np.float32) * (charge != 0)
    columns = {f"part_{name}": ak.unflatten(values, jets.counts) for name, values in flat.items()}
    return columns | {"jet_label": ak.Array(jets.labels)}


def write_tree(path: Path, name: str, columns: Mapping[str, ak.Array], compression: object) -> None:
    entries = len(next(iter(columns.values())))
    with uproot.recreate(path, compression=compression) as file:
        tree = file.mktree(name, {key: column.type.content for key, column in columns.items()})
        for start in range(0, entries, BASKET_ENTRIES):
            tree.extend(
                {k: column[start : start + BASKET_ENTRIES] for k, column in columns.items()}
            )
