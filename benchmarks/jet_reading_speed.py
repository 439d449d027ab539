"""Time `hepnets.jets.read` against the bare library call that unpacks the same columns.

The jets of SAMPLE, which needs PDG codes, are repeated and written in each layout.
"""

import argparse
import pickle
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import awkward as ak
import h5py
import hdf5plugin
import numpy as np
import uproot

from hepnets.jets import DEMO_SAMPLE, Jets, read

TOP_SLOTS = 200
FLAGS = ("Photon", "NeutralHadron", "ChargedHadron", "Electron", "Muon")
FLAG_OF_TYPE = np.array([0, 1, 2, 2, 3, 3, 4, 4, 5])
CHARGE_OF_TYPE = np.array([0, 0, 1, -1, 1, -1, 1, -1, 0], np.int32)


def cartesian(jets: Jets) -> dict[str, np.ndarray]:
    return {
        "energy": jets.pt_gev * np.cosh(jets.rapidity),
        "px": jets.pt_gev * np.cos(jets.phi),
        "py": jets.pt_gev * np.sin(jets.phi),
        "pz": jets.pt_gev * np.sinh(jets.rapidity),
    }


def jetclass(jets: Jets) -> ak.Array:
    charge = CHARGE_OF_TYPE[jets.particle_type]
    flat = cartesian(jets) | {"charge": charge}
    flat |= {f"is{name}": FLAG_OF_TYPE[jets.particle_type] == i for i, name in enumerate(FLAGS)}
    random = np.random.default_rng(0)
    for name in ("d0val", "d0err", "dzval", "dzerr"):
        flat[name] = random.random(len(charge), np.float32) * (charge != 0)
    columns = {f"part_{name}": ak.unflatten(values, jets.counts) for name, values in flat.items()}
    return ak.Array(columns | {"jet_label": jets.labels})


def energyflow(jets: Jets, path: Path) -> Callable[[], object]:
    padded = jets.pad([jets.pt_gev, jets.rapidity, jets.phi, jets.pdg_id])
    np.savez_compressed(path, X=padded.astype(np.float64), y=jets.labels)
    return lambda: dict(np.load(path))


def top(jets: Jets, path: Path) -> Callable[[], object]:
    names = [f"{name}_{i}" for i in range(TOP_SLOTS) for name in ("E", "PX", "PY", "PZ")]
    rows = np.zeros(len(jets), [("momenta", "f4", len(names)), ("is_signal_new", "i8")])
    rows["momenta"] = jets.pad(list(cartesian(jets).values()), slots=TOP_SLOTS).reshape(
        len(jets), -1
    )
    rows["is_signal_new"] = jets.labels
    with h5py.File(path, "w") as file:
        blosc = hdf5plugin.Blosc("blosclz")
        table = file.create_dataset("table/table", data=rows, chunks=(40,), **blosc)
        table.attrs["momenta_kind"] = np.bytes_(pickle.dumps(names, 0))
        file["table"].attrs["pandas_type"] = np.bytes_("frame_table")
    return lambda: h5py.File(path)["table/table"][:]


def root(jets: Jets, path: Path) -> Callable[[], object]:
    table = jetclass(jets)
    with uproot.recreate(path, compression=uproot.LZ4(1)) as file:
        tree = file.mktree("tree", {name: table[name].type.content for name in table.fields})
        for start in range(0, len(table), 5000):
            tree.extend({name: table[name][start : start + 5000] for name in table.fields})
    return lambda: uproot.open(path)["tree"].arrays(table.fields)


def parquet(jets: Jets, path: Path) -> Callable[[], object]:
    ak.to_parquet(jetclass(jets), path, extensionarray=False)
    return lambda: ak.from_parquet(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sample", nargs="?", default=DEMO_SAMPLE)
    parser.add_argument("--jets", type=int, default=100_000)
    arguments = parser.parse_args()
    jets = read(arguments.sample)
    jets = jets[np.arange(arguments.jets) % len(jets)]
    writers = {"qg.npz": energyflow, "top.h5": top, "jets.root": root, "jets.parquet": parquet}
    with tempfile.TemporaryDirectory() as folder:
        for name, write in writers.items():
            path = Path(folder, name)
            calls = (write(jets, path), partial(read, path))
            bare, ours = (min(timeit.repeat(call, number=1, repeat=3)) for call in calls)
            print(f"{name:13} bare {bare:.3f} s   hepnets {ours:.3f} s   ratio {ours / bare:.2f}")


if __name__ == "__main__":
    main()
