"""uproot cannot write references to a TTree, so Delphes's branches are in an RNTuple here."""

import math
from types import SimpleNamespace

import awkward as ak
import numpy as np
import pytest
import uproot
import vector

from hepnets import InputError
from hepnets.jets import read
from hepnets.jets.features import observables
from hepnets.jets.inspection import describe, recognises
from hepnets.jets.particles import PARTICLE_TYPES

VERTEX_Z = [-50.0, 0.0, 20.0, 70.0]


@pytest.fixture
def branches(sample):
    """Every event has the same identifiers, and stores its objects backwards."""

    def of_event(per_particle):
        return ak.flatten(sample.by_event(per_particle), axis=2)

    charge = sample.of_species(lambda mass, charge, *_: charge)
    ids = 500 + ak.local_index(of_event(charge))
    references = sample.by_event(ak.unflatten(ak.flatten(ids), ak.num(charge)))
    is_photon, has_track = of_event(sample.pdg_id == 22), of_event(charge != 0)
    pt, eta, phi = (of_event(getattr(sample.p, name)) for name in ("pt", "eta", "phi"))
    common = {"fUniqueID": ids + (3 << 24), "Eta": eta, "Phi": phi}
    tracks = common | {
        "PT": pt,
        "Mass": of_event(sample.of_species(lambda mass, *_: mass)),
        "PID": ak.where(has_track | is_photon, of_event(sample.pdg_id), 0),
        "Charge": of_event(charge),
        "D0": 0.5 * has_track,
        "ErrorD0": 0.1 * has_track,
        "DZ": (2 + ak.Array(VERTEX_Z)) * has_track,
    }
    towers = ak.zip(common | {"ET": pt, "Eem": pt * is_photon, "Ehad": pt * ~is_photon})
    total = sample.by_event(ak.sum(sample.p, axis=1))
    three = ak.zip({"fX": total.px, "fY": total.py, "fZ": total.pz})

    def jets(refs):
        members = {"PT": total.pt, "Constituents": ak.zip({"refs": refs}, depth_limit=2)}
        members["Tau"] = sample.by_event(np.arange(30.0).reshape(6, 5))
        members["SoftDroppedJet"] = ak.zip({"fP": three, "fE": total.E})
        return ak.zip(members, depth_limit=2)

    return {
        "Event": ak.Array([[{"Number": 70 + i, "Weight": 1.0 + i}] for i in range(4)]),
        "Vertex": ak.Array([[{"Z": z}, {"Z": 9.0}] for z in VERTEX_Z]),
        "ParticleFlowCandidate": ak.zip(tracks)[:, ::-1],
        "EFlowTrack": ak.zip(tracks)[has_track],
        "EFlowPhoton": towers[is_photon],
        "EFlowNeutralHadron": towers[~has_track & ~is_photon],
        "Tower": towers,
        "Jet": jets(references),
        "CaloJet": jets(references + 100),
    }


@pytest.fixture
def written(sample, branches):
    def write(*names, **more):
        wanted = {name: branches[name] for name in ("Event", "Vertex", "Jet", *names)} | more
        with uproot.recreate(sample.folder / "delphes.root") as file:
            file.mkrntuple("Delphes", ak.to_packed(ak.Array(wanted)))
        return sample.folder / "delphes.root"

    return write


@pytest.mark.parametrize(
    "holders", ["ParticleFlowCandidate", "EFlowTrack EFlowPhoton EFlowNeutralHadron"]
)
def test_constituents_are_followed_into_every_branch(sample, written, holders):
    jets = read(written(*holders.split(), "CaloJet"))
    assert jets.counts.tolist() == ak.num(sample.p).tolist()
    np.testing.assert_allclose(jets.pt_gev, ak.flatten(sample.p.pt), rtol=1e-6)
    expected = ak.flatten(sample.of_species(lambda *facts: facts[3])).tolist()
    assert [PARTICLE_TYPES[kind] for kind in jets.particle_type] == expected
    has_track = ak.flatten(sample.of_species(lambda mass, charge, *_: abs(charge)))
    np.testing.assert_allclose(jets.particle_features["dzval"], 2 * has_track)
    assert jets.groups.tolist() == [70, 70, 72, 72, 72, 73]
    assert jets.weights.tolist() == [1, 1, 3, 3, 3, 4]


def test_formulas(sample, branches, written):
    holders = ("EFlowTrack", "EFlowPhoton", "EFlowNeutralHadron")
    jets = read(written(*holders))[:2]
    objects = sorted(
        (o for h in holders for o in branches[h][0].tolist()), key=lambda o: o["fUniqueID"]
    )
    for name, _, text in jets.formulas:
        if name in ("pt_gev", "rapidity", "pdg_id", "dzval"):
            names = vars(math) | {"Vertex": SimpleNamespace(Z=VERTEX_Z)}
            values = [
                eval(
                    text,
                    names,
                    {
                        "Constituents": SimpleNamespace(**{"Mass": 0, "DZ": 0} | o),
                        "is_tower": "ET" in o,
                    },
                )
                for o in objects
            ]
            expected = jets.particle_features.get(name, getattr(jets, name, None))
            np.testing.assert_allclose(values, expected, rtol=1e-5, err_msg=text)


def test_towers_alone_have_no_types(sample, written):
    jets = read(written("Tower"))
    np.testing.assert_allclose(jets.rapidity, ak.flatten(sample.p.eta), atol=1e-6)
    assert jets.feature_names == ()


def test_unsmeared_impact_parameters_are_truth_and_are_not_offered(branches, written):
    exact = ak.without_field(branches["ParticleFlowCandidate"], "ErrorD0")
    exact["ErrorD0"] = 0 * exact.D0
    assert read(written(Flow=exact)).feature_names == ("pdg_id", "particle_type")


def test_columns_of_jets_and_events(sample, written):
    names = ["Jet.Tau[1]", "Jet.SoftDroppedJet.Mass", "Event.Number"]
    added = {"particles": {"features": {"charge": "Constituents.Charge"}}}
    path = written("ParticleFlowCandidate")
    jets = read(path, keep=names, select="Jet.Tau[0] < 20 and Jet.PT >= 0", mapping=added)
    assert jets.kept["Jet.Tau[1]"].tolist() == [1, 6, 11, 16]
    assert jets.kept["Event.Number"].tolist() == [70, 70, 72, 72]
    masses = ak.sum(sample.p, axis=1).mass[:4]
    np.testing.assert_allclose(jets.kept["Jet.SoftDroppedJet.Mass"], masses, atol=1e-5)
    charges = sample.of_species(lambda mass, charge, *_: charge)[:4]
    assert jets.particle_features["charge"].tolist() == ak.flatten(charges).tolist()


def test_the_choice_of_jets(branches, written):
    path = written("Tower", "CaloJet", FatJet=branches["Jet"])
    assert recognises(path)
    assert dict(describe(path)[0].rows)["Jets"] == "Jet, FatJet"
    for collection, message in (
        (None, "has the jets Jet, FatJet; choose with --collection"),
        ("CaloJet", "constituents of CaloJet were not stored.*those of Jet, FatJet were"),
        ("Fatjet", "did you mean 'FatJet'"),
    ):
        with pytest.raises(InputError, match=message):
            read(path, collection=collection)
    whole_events = {"particles": {"pt": "Tower.ET", "eta": "Tower.Eta", "phi": "Tower.Phi"}}
    assert len(read(path, mapping=whole_events)) == 4


def test_a_jet_that_lacks_some_constituents_is_a_bad_row(branches, written):
    with pytest.raises(InputError, match="row 0: the file has only part of the jet's"):
        read(written(Tower=branches["Tower"][:, 1:]))


@pytest.mark.parametrize("collection", ["JetPUPPI", "JetPUPPIAK8", "GenJetAK15"])
def test_published_constituents_sum_to_their_jets(reference, collection):
    names = [f"{collection}.{member}" for member in ("PT", "Mass", "SoftDroppedP4.Mass[0]")]
    jets = read(reference / "jets" / "delphes.root", collection=collection, keep=names)
    particles = vector.zip({"pt": jets.pt_gev, "phi": jets.phi})
    pt_gev = ak.sum(ak.unflatten(particles, jets.counts), axis=1).pt
    np.testing.assert_allclose(
        pt_gev, jets.kept[names[0]], rtol=0.15 if "AK" not in collection else 1e-5
    )
    assert (jets.kept[names[2]] <= jets.kept[names[1]] + 0.01).all()
    assert observables(jets)["pt_gev"].max() < 2000
