"""What `flow` pays in AUC for being decorrelated from the soft-drop mass, or for regressing it.

    hepnets jets generate --process top --jets 60000 --out top.npz
    python benchmarks/decorrelation.py top.npz

The soft-drop masses (β = 0, z = 0.1) take fastjet some minutes, so they are kept beside the file.
A third of the jets are for the test, since a mistag of 1% needs many.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from hepnets.jets import read
from hepnets.jets.features import observables
from hepnets.jets.taggers import Tagger, TrainingOptions

import keras  # isort: skip (hepnets chooses its backend)

TRAINING_SHARE, VALIDATION_SHARE = 0.6, 1 / 15
RADIUS = 0.8
# The settings of each case, and whether the mass is also a target.
CASES = {
    "plain": ({}, False),
    "decorrelate=msd": ({"decorrelate": "msd"}, False),
    "decorrelate=msd,pt_gev": ({"decorrelate": "msd,pt_gev"}, False),
    "target=msd": ({}, True),
}


def soft_drop_masses(jets):
    import awkward as ak
    import fastjet

    pt, rapidity, phi = (np.float64(values) for values in (jets.pt_gev, jets.rapidity, jets.phi))
    momenta = {
        "px": pt * np.cos(phi),
        "py": pt * np.sin(phi),
        "pz": pt * np.sinh(rapidity),
        "E": pt * np.cosh(rapidity),
    }
    particles = ak.unflatten(ak.zip(momenta, with_name="Momentum4D"), jets.counts)
    into_one_jet = fastjet.JetDefinition(fastjet.cambridge_algorithm, 2.5 * RADIUS)
    groomed = fastjet.ClusterSequence(particles, into_one_jet).exclusive_jets_softdrop_grooming(
        njets=1, beta=0.0, symmetry_cut=0.1, R0=RADIUS
    )
    return ak.to_numpy(groomed.msoftdrop).astype(np.float32)


def with_spectators(path):
    jets, kept = read(path), path.with_name(f"{path.stem}_msd.npz")
    if not kept.exists():
        np.savez(kept, msd=np.concatenate([soft_drop_masses(block) for block in jets.blocks()]))
    return replace(jets, spectators={"msd": np.load(kept)["msd"]} | observables(jets, ["pt_gev"]))


def measured(jets, settings, has_target, seed):
    if has_target:
        jets = replace(jets, targets={"msd": np.float64(jets.spectators["msd"])})
    edges = np.cumsum([TRAINING_SHARE, VALIDATION_SHARE]) * len(jets)
    rows = np.split(np.random.default_rng(seed).permutation(len(jets)), edges.astype(int))
    train, validation, test = (jets[own] for own in rows)
    keras.utils.set_random_seed(seed)
    tagger = Tagger.build("flow", train, **settings)
    tagger.fit(train, validation, TrainingOptions(seed=seed, progress=False))
    metrics = tagger.evaluate(test)
    return {name: metrics[name] for name in ("auc", "rejection_50", "r2") if name in metrics} | {
        f"{spectator} {name}": figures[name]
        for spectator, figures in metrics["sculpting"].items()
        for name in ("jsd_20", "jsd_20_floor", "jsd_1", "jsd_1_floor")
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("file", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    arguments = parser.parse_args()
    jets = with_spectators(arguments.file)
    for case in arguments.cases:
        found = [measured(jets, *CASES[case], seed) for seed in range(arguments.seeds)]
        print(f"{case}: the mean over the seeds, and the distance from lowest to highest")
        for name in found[0]:
            values = [figures[name] for figures in found]
            print(f"  {name:20} {np.mean(values):.4f} ({np.ptp(values):.4f})", flush=True)


if __name__ == "__main__":
    main()
