"""Write Pythia jets as event files in the layout of CMS NanoAOD v15, to practise a study on.

    python event_files.py [JETS]

It needs the `pythia` extra. There is no detector, and the jets' flavours are set by their class.
"""

import sys

import awkward as ak
import fastjet
import numpy as np
import uproot
import vector

from hepnets import jets


def soft_drop_masses(particles):
    definition = fastjet.JetDefinition(fastjet.cambridge_algorithm, 2.0)
    clusters = fastjet.ClusterSequence(particles, definition)
    return clusters.exclusive_jets_softdrop_grooming(beta=0.0, symmetry_cut=0.1, R0=0.8).msoftdrop


def write_events(path, sample, random):
    """One entry an event. As in any skim, some events have no large jet at all."""
    columns = {"pt": sample.pt_gev, "eta": sample.rapidity, "phi": sample.phi}
    columns |= {"mass": np.zeros_like(sample.pt_gev), "pdgId": sample.pdg_id}
    particles = ak.unflatten(ak.zip(columns), sample.counts)
    momenta = vector.zip({name: particles[name] for name in ("pt", "eta", "phi", "mass")})
    momenta = vector.zip({"px": momenta.px, "py": momenta.py, "pz": momenta.pz, "E": momenta.E})
    total = ak.sum(momenta, axis=1)
    fat_jets = {"pt": total.pt, "eta": total.eta, "phi": total.phi, "mass": total.mass}
    fat_jets["msoftdrop"] = soft_drop_masses(momenta)
    fat_jets |= {"nConstituents": sample.counts, "hadronFlavour": 5 * sample.labels}

    _, in_event = np.unique(sample.groups, return_counts=True)
    in_event = np.insert(in_event, random.integers(0, len(in_event), len(in_event) // 4), 0)
    by_event = ak.unflatten(particles, in_event)
    candidates = ak.flatten(by_event, axis=2)
    jet_index = ak.broadcast_arrays(ak.local_index(by_event, axis=1), by_event.pt)[0]
    links = {"jetIdx": ak.flatten(jet_index, axis=2), "pfCandIdx": ak.local_index(candidates)}
    events = {
        "event": random.choice(10**9, len(in_event), replace=False),
        "genWeight": np.ones(len(in_event), np.float32),
        "FatJet": ak.unflatten(ak.zip(fat_jets), in_event),
        "PFCand": candidates,
        "FatJetPFCand": ak.zip(links),
    }
    with uproot.recreate(path) as file:
        file.mktree("Events", events)
    print(f"{path}: {len(in_event):,} events, {len(sample):,} jets")


def main(count=60_000):
    sample = jets.generate("top", count)
    sample = sample[np.argsort(sample.groups, kind="stable")]
    # A fifth of the QCD events stand in for the jets of a tt̄ sample that hold no top quark.
    is_ttbar = (sample.labels == 1) | (sample.groups % 5 == 0)
    is_first = sample.groups % 2 == 0
    files = {"ttbar": is_ttbar, "qcd_1": ~is_ttbar & is_first, "qcd_2": ~is_ttbar & ~is_first}
    for name, chosen in files.items():
        write_events(f"{name}.root", sample[chosen], np.random.default_rng(list(name.encode())))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
