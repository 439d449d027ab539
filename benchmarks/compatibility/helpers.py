"""Compare the kinematic helpers with EnergyFlow's, on the simulated jets that hepnets ships.

python benchmarks/compatibility/helpers.py --energyflow-python PYTHON
"""

import argparse
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import numpy as np

JETS = 500
TOLERANCE = 1e-9
# `jet` is (pT, y, φ, m) with pions' masses, `coded` has PDG codes instead, and `p4s` is Cartesian.
SAME = [
    *(f"{name}_from_p4s(p4s)" for name in ["pts", "pt2s", "ys", "etas", "phis", "m2s", "ms"]),
    *(f"ptyphims_from_p4s(p4s, {options})" for options in ["", "'hardest'", "1.0", "mass=False"]),
    "ms_from_ps(p4s[:, :3])",
    "etas_from_pts_ys_ms(*jet.T[[0, 1, 3]])",
    "ys_from_pts_etas_ms(*jet.T[[0, 1, 3]])",
    "p4s_from_ptyphims(jet)",
    "p4s_from_ptyphims(jet[:, :3])",
    "sum_ptyphims(jet)",
    "sum_ptyphims(jet, 'ptscheme')",
    "center_ptyphims(jet)",
    "center_ptyphims(jet, center='ptscheme')",
    "center_ptyphims(jet, axis=jet[0, 1:3])",
    *(f"rotate_ptyphims(jet, center={center!r})" for center in [None, "escheme", "ptscheme"]),
    *(f"reflect_ptyphims(jet, {which!r}, 'escheme')" for which in ["both", "x", "y"]),
    "pids2chrgs(coded[:, 3])",
    "ischrgd(coded[:, 3], ignored_pids=[11, -13])",
    "phi_fix(jet[:, 2], 0.5)",
    "flat_metric(5)",
]
# EnergyFlow's masses have five decimals in GeV.
BY_MASS = {
    "pids2ms(coded[:, 3])": 1e-5,
    "p4s_from_ptyphipids(coded)": 1e-4,
    "sum_ptyphipids(coded)": 1e-3,
}
CALLS = dict.fromkeys(SAME, TOLERANCE) | BY_MASS


def results(library, sample):
    helpers = vars(import_module(f"{library}.utils"))
    values = {call: [] for call in CALLS}
    for padded in np.load(sample)["X"][:JETS].astype(np.float64):
        coded = padded[padded[:, 0] > 0]
        coded[:, 0] += 1e-3 * np.sin(np.arange(len(coded)))  # rounded pT can tie two halves
        jet = np.c_[coded[:, :3], np.full(len(coded), 0.14)]
        arrays = {"coded": coded, "jet": jet, "p4s": helpers["p4s_from_ptyphims"](jet)}
        for call in CALLS:
            values[call].append(np.ravel(eval(call, {**helpers, **arrays})))
    return [np.concatenate(parts).astype(np.float64) for parts in values.values()]


def main():
    from hepnets.jets import DEMO_SAMPLE

    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--energyflow-python", required=True)
    python = parser.parse_args().energyflow_python
    script = "import sys, helpers as h; h.np.savez(sys.argv[1], *h.results(*sys.argv[2:]))"
    with tempfile.NamedTemporaryFile(suffix=".npz") as out:
        command = [Path(python).absolute(), "-c", script, out.name, "energyflow", DEMO_SAMPLE]
        subprocess.run(command, check=True, cwd=Path(__file__).parent)
        theirs = list(np.load(out.name).values())
    failed = False
    for call, ours, expected in zip(CALLS, results("hepnets", DEMO_SAMPLE), theirs, strict=True):
        difference = np.abs(ours - expected).max()
        failed |= not difference <= CALLS[call]
        print(f"{difference:8.1e}  {call}")
    sys.exit(failed)


if __name__ == "__main__":
    main()
