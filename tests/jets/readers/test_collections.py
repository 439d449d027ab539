"""Further collections of a jet, and mappings that add to a known layout."""

import awkward as ak
import numpy as np
import pytest
import uproot

from hepnets import InputError
from hepnets.jets import Jets, read, task
from hepnets.jets.arrays import COLLECTION_FEATURES

MASSES = [[1.0, 2.0], [], [3.0], [], [], [4.0, 5.0, 6.0]]
PARTICLES = {role: role for role in ("pt", "eta", "phi")}


def masses(jets, name="SV.mass"):
    counts = np.diff(jets.collection_offsets[name.partition(".")[0]])
    return ak.unflatten(jets.collection_features[name], counts).tolist()


@pytest.fixture
def events(sample):
    """The first event also has a vertex in no jet."""
    mass = ak.Array([[1.0, 9.0, 2.0], [], [3.0], [4.0, 5.0, 6.0]])
    vertices = {"jetIdx": ak.Array([[0, -1, 0], [], [0], [0, 0, 0]]), "mass": mass, "dxy": mass}
    return sample.pfnano_columns() | {
        f"{prefix}_{name}": values
        for prefix in ("FatJetSVs", "Muon")
        for name, values in (vertices | {"pt": 9 * mass}).items()
    }


def test_pfnano_vertices(sample, events):
    path = sample.root(Events=events)
    jets = read(path)
    assert masses(jets) == MASSES
    assert list(jets.collection_features) == ["SV.mass", "SV.dxy"]
    assert masses(jets, "SV.dxy")[0] == [10, 20]
    assert ("SV.dxy", "mm", "10 * FatJetSVs_dxy") in jets.formulas
    assert read(path, features=["SV.dxy"]).feature_names == ("SV.dxy",)
    assert read(path, features=["SV"]).feature_names == ("SV.mass", "SV.dxy")
    assert read(path, features=["d0val"]).collection_offsets == {}


def test_only_the_vertex_features_that_a_model_needs_are_checked(sample, events):
    events["FatJetSVs_dxy"] = events["FatJetSVs_dxy"] * np.array([1, 1, np.nan, 1])
    paths = [sample.root(Events=events)]
    assert task.stream(paths, False, {}, {}, {"d0val"}).load().feature_names == ("d0val",)
    assert masses(task.stream(paths, False, {}, {}, {"SV.mass"}, whole=True).load()) == MASSES
    with pytest.raises(InputError, match=r"row 2: SV.dxy is NaN"):
        task.stream(paths, False, {}, {}, {COLLECTION_FEATURES}).load()


def test_a_mapping_joins_a_collection_by_its_jet_index(sample, events):
    muons = {"jet_index": "Muon_jetIdx", "features": {"m": "Muon_mass"}}
    jets = read(sample.root(Events=events), mapping={"collections": {"Muon": muons}})
    assert masses(jets, "Muon.m") == masses(jets) == MASSES
    for name, values, message in (
        ("Muon_jetIdx", events["Muon_jetIdx"] + 1, "entry 3: Muon_jetIdx points outside"),
        ("Muon_mass", events["Muon_mass"][:, 1:], "Muon_mass is not as long as Muon_jetIdx"),
    ):
        with pytest.raises(InputError, match=message):
            read(sample.root(Events=events | {name: values}), mapping={"collections": {"M": muons}})


@pytest.mark.parametrize("form", ["lists", "events", "padded"])
def test_a_collection_in_any_form(sample, form):
    columns = {role: getattr(sample.p, role) for role in PARTICLES} | {"m": ak.Array(MASSES)}
    columns["q"] = 0 * columns["m"]
    vertices = {"features": ["q", "m"]}
    mapping = {"particles": PARTICLES, "collections": {"SV": vertices}}
    if form == "padded":
        path = sample.hdf5({name: sample.padded(values) for name, values in columns.items()})
        with pytest.raises(InputError, match="SV is padded; name as its `valid`"):
            read(path, mapping=mapping)
        vertices["valid"] = "m"
    else:
        arranged = sample.by_event if form == "events" else ak.Array
        path = sample.parquet({name: arranged(values) for name, values in columns.items()})
    assert masses(read(path, mapping=mapping), "SV.m") == MASSES
    assert read(path, mapping=mapping, features=["SV.q"]).collection_features["SV.q"].size == 6


def test_a_mapping_adds_to_a_known_layout_and_scales(sample, events):
    path = sample.root(Events=events)
    mapping = {
        "label": "FatJet_hadronFlavour",
        "class_names": {"light": 0, "b": 5},
        "jet_features": {"pt_tev": {"column": "FatJet_pt", "scale": 1e-3}},
        "particles": {"features": {"d0val": {"scale": 0.1}, "m": "PFCands_mass"}},
        "collections": {"SV": {"features": {"mass": {"scale": 2}}}},
    }
    plain, jets = read(path, keep="FatJet_pt"), read(path, mapping=mapping)
    sample.assert_matches(jets)
    assert set(jets.feature_names) == {*plain.feature_names, "m", "pt_tev"}
    assert (jets.class_names, jets.weights.tolist()) == (("light", "b"), plain.weights.tolist())
    np.testing.assert_allclose(jets.jet_features["pt_tev"], plain.kept["FatJet_pt"] / 1000, 1e-6)
    assert masses(jets)[0] == [2, 4]
    (formula,) = (text for name, _, text in jets.formulas if name == "d0val")
    in_cm = eval(formula, {"PFCands_d0": 0.05, "PFCands_d0Err": 0.01})
    assert jets.particle_features["d0val"].max() == pytest.approx(in_cm) == 0.05


def test_an_added_mapping_keeps_the_layouts_classes_and_unit(sample):
    path = sample.atlas(fjet_m=np.arange(6.0), other=sample.labels)
    jets = read(path, mapping={"jet_features": ["fjet_m"]})
    sample.assert_matches(jets)
    assert jets.class_names == ("QCD", "top")
    assert read(path, mapping={"label": "other"}).class_names == ("0", "1")
    assert read(path, mapping={"jet_features": ["fjet_m"]}, label="other").class_names == ("0", "1")
    assert read(path, mapping={"class_names": ["j", "t"]}).class_names == ("j", "t")
    assert read(path, mapping={"target": "fjet_m"}).labels is None


@pytest.mark.parametrize(
    ("mapping", "message"),
    [
        ({"jet_features": {"x": {"scale": "2"}}}, "scale of x must be a number"),
        ({"jet_features": {"x": {"scale": 0}}}, "scale of x must be a number"),
        ({"jet_features": {"x": {"colum": "x"}}}, "did you mean 'column'"),
        ({"jet_features": {"d0val": {"column": "event", "scale": 2}}}, "two features are called"),
        ({"jet_features": {"x": {"column": "event", "scale": 2}}, "label": "event"}, "the answer"),
        ({"jet_features": {"x": {"column": "event", "scale": 1e38}}}, "x is NaN or infinite"),
        ({"collections": {"features": ["x"]}}, r"a table such as \[collections.SV\]"),
        ({"collections": {"SV": {}}}, "some features"),
        ({"collections": {"SV": {"features": ["x"], "label": "y"}}}, "label belongs above"),
        ({"collections": {"SV": {"features": ["FatJet_pt"]}}}, "a row of objects"),
    ],
)
def test_a_mistake_in_an_added_mapping_is_named(sample, mapping, message):
    with pytest.raises(InputError, match=message):
        read(sample.pfnano(), mapping=mapping)


def test_an_added_mapping_needs_a_known_layout(sample):
    with pytest.raises(InputError, match="no known jet layout, and the mapping names no momenta"):
        read(sample.parquet({"x": sample.p.pt}), mapping={"label": "x"})


def test_from_arrays_takes_collections(sample):
    momenta = sample.p.pt, sample.p.rapidity, sample.p.phi
    for given in (MASSES, ak.Array(MASSES), sample.padded(ak.Array(MASSES))):
        assert masses(Jets.from_arrays(*momenta, collection_features={"SV.mass": given})) == MASSES
    for features, message in (
        ({"mass": MASSES}, "must name its collection"),
        ({"SV.mass": MASSES[1:]}, "SV must have a row for each of 6 jets"),
        ({"SV.mass": MASSES, "SV.x": MASSES[::-1]}, "row 0: SV.x does not have one number"),
    ):
        with pytest.raises(InputError, match=message):
            Jets.from_arrays(*momenta, collection_features=features)


def test_from_arrays_takes_events_of_jets_of_particles(sample):
    momenta = [sample.by_event(getattr(sample.p, name)) for name in ("pt", "rapidity", "phi")]
    jets = Jets.from_arrays(
        *momenta,
        sample.by_event(sample.pdg_id),
        labels=sample.by_event(ak.Array(["q", "g"])[sample.labels]),
        weights=np.array([1.0, 2, 3, 4]),
        jet_features={"npv": [10, 20, 30, 40]},
        collection_features={"SV.mass": sample.by_event(ak.Array(MASSES))},
    )
    sample.assert_matches(jets)
    assert [jets.class_names[i] for i in jets.labels] == list("qggqgq")
    assert jets.weights.tolist() == (jets.jet_features["npv"] / 10).tolist() == [1, 1, 3, 3, 3, 4]
    assert (
        np.equal.outer(*[jets.groups] * 2).tolist() == np.equal.outer(*[jets.weights] * 2).tolist()
    )
    assert masses(jets) == MASSES
    one_hot = sample.by_event(np.eye(2)[sample.labels])
    jets = Jets.from_arrays(*momenta, labels=one_hot, groups=[5, 6, 7, 8])
    assert (jets.labels.tolist(), jets.groups[-1]) == (sample.labels.tolist(), 8)
    with pytest.raises(InputError, match="labels has neither one value an event nor one a jet"):
        Jets.from_arrays(*momenta, labels=sample.labels)


@pytest.mark.parametrize("collection", ["FatJet", "Jet"])
def test_published_vertices_agree_with_a_plain_loop(reference, collection):
    path = reference / "jets" / "pfnano.root"
    names = [collection + end for end in ("_pt", "SVs_jetIdx", "SVs_mass")]
    with uproot.open(path) as file:
        events = zip(*(file["Events"][name].array().tolist() for name in names), strict=True)
    expected = [
        [mass for index, mass in zip(indices, own, strict=True) if index == jet]
        for pts, indices, own in events
        for jet in range(len(pts))
    ]
    assert masses(read(path, collection=collection)) == expected
