"""One set of jets, made in double precision with `vector`, and writers for every layout."""

import pickle
from dataclasses import dataclass

import awkward as ak
import h5py
import hdf5plugin
import numpy as np
import pytest
import uproot
import vector

# PDG code: mass in GeV, charge, JetClass flag, name of the type
SPECIES = {
    22: (0.0, 0, "Photon", "photon"),
    130: (0.4976, 0, "NeutralHadron", "neutral hadron"),
    -2112: (0.9396, 0, "NeutralHadron", "neutral hadron"),
    211: (0.1396, 1, "ChargedHadron", "hadron+"),
    -2212: (0.9383, -1, "ChargedHadron", "hadron-"),
    11: (0.0005, -1, "Electron", "e-"),
    -11: (0.0005, 1, "Electron", "e+"),
    13: (0.1057, -1, "Muon", "mu-"),
    -13: (0.1057, 1, "Muon", "mu+"),
}
SLOTS = 12
JETS_IN_EVENT = [2, 0, 3, 1]


@dataclass
class Sample:
    folder: object
    p: ak.Array
    pdg_id: ak.Array
    labels: np.ndarray

    def of_species(self, value):
        values = [value(*SPECIES[code]) for code in ak.flatten(self.pdg_id)]
        return ak.unflatten(np.array(values), ak.num(self.pdg_id))

    @staticmethod
    def padded(array, fill=0):
        return ak.to_numpy(ak.fill_none(ak.pad_none(array, SLOTS, clip=True), fill))

    def assert_matches(self, jets):
        assert jets.counts.tolist() == ak.num(self.p).tolist()
        np.testing.assert_allclose(jets.pt_gev, ak.flatten(self.p.pt), rtol=1e-5)
        np.testing.assert_allclose(jets.rapidity, ak.flatten(self.p.rapidity), atol=1e-5)
        np.testing.assert_allclose(jets.phi, ak.flatten(self.p.phi), atol=1e-5)

    def npz(self, name="qg.npz", columns=4, **arrays):
        parts = [self.p.pt, self.p.rapidity, self.p.phi, self.pdg_id][:columns]
        arrays = {"X": np.stack([*map(self.padded, parts)], -1), "y": self.labels * 1.0} | arrays
        with (self.folder / name).open("wb") as file:
            np.savez(file, **{key: value for key, value in arrays.items() if value is not None})
        return self.folder / name

    def in_mev(self, roles):
        """A column for each of these roles, and the mapping that names them."""
        scale = dict.fromkeys(["eta", "rapidity", "phi"], 1)
        columns = {f"c_{role}": getattr(self.p, role) * scale.get(role, 1000) for role in roles}
        return columns, {"unit": "MeV", "particles": {role: f"c_{role}" for role in roles}}

    def wide_columns(self):
        parts = {"E": self.p.E, "PX": self.p.px, "PY": self.p.py, "PZ": self.p.pz}
        padded = {name: self.padded(part).astype("f4") for name, part in parts.items()}
        return {f"{name}_{i}": padded[name][:, i] for i in range(SLOTS) for name in parts}

    def top(self, pickled_names=None):
        columns = self.wide_columns()
        blocks = [("values_block_0", "f4", len(columns)), ("values_block_1", "i8", 2)]
        rows = np.zeros(len(self.labels), [("index", "i8"), *blocks])
        rows["values_block_0"] = np.column_stack(list(columns.values()))
        rows["values_block_1"][:, 1] = self.labels
        with h5py.File(self.folder / "top.h5", "w") as file:
            table = file.create_dataset("table/table", data=rows, **hdf5plugin.Blosc())
            file["table"].attrs["pandas_type"] = np.bytes_("frame_table")
            for block, names in enumerate(
                [pickled_names or list(columns), ["ttv", "is_signal_new"]]
            ):
                table.attrs[f"values_block_{block}_kind"] = np.bytes_(pickle.dumps(names, 0))
        return self.folder / "top.h5"

    def top_fixed(self):
        columns = self.wide_columns() | {"is_signal_new": self.labels}
        with h5py.File(self.folder / "fixed.h5", "w") as file:
            file["df/block0_items"] = np.array(list(columns), "S")
            file["df/block0_values"] = np.column_stack(list(columns.values()))
            file["df"].attrs.update(pandas_type=np.bytes_("frame"), nblocks=1)
        return self.folder / "fixed.h5"

    def top_parquet(self):
        return self.parquet(self.wide_columns() | {"is_signal_new": self.labels})

    def jetclass_columns(self):
        columns = {f"part_{k}": getattr(self.p, k) for k in ("px", "py", "pz", "energy")}
        columns = {name: ak.values_astype(column, "f4") for name, column in columns.items()}
        columns["part_charge"] = self.of_species(lambda mass, charge, *_: charge)
        for kind in ("Photon", "NeutralHadron", "ChargedHadron", "Electron", "Muon"):
            columns[f"part_is{kind}"] = self.of_species(lambda m, q, flag, _, k=kind: flag == k)
        columns["part_d0val"] = columns["part_charge"] * 0.5
        one_hot = {"QCD": self.labels == 0, "Hbb": self.labels == 2, "Tbqq": self.labels == 1}
        return columns | {f"label_{name}": column for name, column in one_hot.items()}

    def jetclass_root(self):
        return self.root(tree=self.jetclass_columns())

    def jetclass_rntuple(self):
        with uproot.recreate(self.folder / "rntuple.root") as file:
            file.mkrntuple("tree", ak.Array(self.jetclass_columns()))
        return self.folder / "rntuple.root"

    def jetclass_parquet(self):
        return self.parquet(self.jetclass_columns())

    def pfnano_columns(self):
        """Each event's particles are stored backwards, and its links are interleaved."""

        def by_event(per_particle):
            return ak.flatten(ak.unflatten(per_particle, JETS_IN_EVENT), axis=2)

        place = ak.local_index(self.pdg_id)
        jet = ak.flatten(ak.local_index(ak.unflatten(self.labels, JETS_IN_EVENT))) + 0 * place
        order = ak.argsort(by_event(place), stable=True)
        has_track = self.of_species(lambda mass, charge, *_: charge != 0)
        candidates = {name: getattr(self.p, name) for name in ("pt", "eta", "phi")} | {
            "mass": self.of_species(lambda mass, *_: mass),
            "pdgId": ak.where(self.pdg_id == 130, 1, self.pdg_id),
            "d0": ak.where(has_track, 0.05, -1),
            "d0Err": ak.where(has_track, 0.01, -1),
        }
        return {f"PFCands_{name}": by_event(v)[:, ::-1] for name, v in candidates.items()} | {
            "FatJetPFCands_jetIdx": by_event(jet)[order],
            "FatJetPFCands_pFCandsIdx": ak.num(order) - 1 - order,
            "FatJet_pt": ak.unflatten(ak.sum(self.p.pt, axis=1), JETS_IN_EVENT),
            "FatJet_hadronFlavour": ak.unflatten(5 * self.labels, JETS_IN_EVENT),
            "event": np.array([70, 71, 72, 73], np.uint64),
            "genWeight": np.array([1.0, 2.0, -3.0, 4.0]),
        }

    def pfnano(self):
        return self.root(Events=self.pfnano_columns(), Runs={"run": np.array([1])})

    def nanoaod_columns(self):
        columns = {n: v for n, v in self.pfnano_columns().items() if "_d0" not in n}
        return {
            n.replace("PFCands", "PFCand").replace("pFCands", "pfCand"): v
            for n, v in columns.items()
        }

    def nanoaod(self):
        return self.root(Events=self.nanoaod_columns())

    def atlas(self, **more):
        columns, _ = self.in_mev(["pt", "eta", "phi", "E"])
        clusters = {f"fjet_clus_{n[2:]}": self.padded(v).astype("f4") for n, v in columns.items()}
        return self.hdf5(clusters | {"labels": self.labels} | more)

    def converted_qg(self):
        momenta = {f"part_{k}": getattr(self.p, k) for k in ("px", "py", "pz", "energy")}
        return self.parquet(momenta | {"part_pid": self.pdg_id * 1.0, "label": self.labels * 1.0})

    def converted_top(self):
        momenta = {f"part_{k}": getattr(self.p, k) for k in ("px", "py", "pz", "energy")}
        return self.parquet(momenta | {"label": self.labels})

    @staticmethod
    def by_event(per_jet):
        return ak.unflatten(per_jet, JETS_IN_EVENT)

    def root(self, name="jets.root", **trees):
        with uproot.recreate(self.folder / name) as file:
            for tree, columns in trees.items():
                file.mktree(tree, {k: ak.Array(v).type.content for k, v in columns.items()})
                file[tree].extend({k: ak.to_packed(v) for k, v in columns.items()})
        return self.folder / name

    def parquet(self, columns):
        ak.to_parquet(ak.to_packed(ak.Array(columns)), self.folder / "jets.parquet")
        return self.folder / "jets.parquet"

    def hdf5(self, datasets):
        with h5py.File(self.folder / "jets.h5", "w") as file:
            file.update(datasets)
        return self.folder / "jets.h5"


@pytest.fixture
def sample(tmp_path):
    random = np.random.default_rng(0)
    counts = np.array([5, 12, 1, 0, 9, 7])
    total = counts.sum()
    codes = np.resize(list(SPECIES), total)
    momenta = {
        "pt": random.uniform(0.2, 40, total),
        "eta": random.uniform(-0.4, 0.4, total) + np.linspace(-1.6, 1.6, 6).repeat(counts),
        "phi": random.uniform(-0.4, 0.4, total) + np.linspace(2.7, -2.7, 6).repeat(counts),
        "mass": np.array([SPECIES[code][0] for code in codes]),
    }
    p = vector.zip({name: ak.unflatten(values, counts) for name, values in momenta.items()})
    return Sample(tmp_path, p, ak.unflatten(codes, counts), np.array([0, 1, 1, 0, 1, 0]))
