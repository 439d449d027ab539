"""What is read is what was meant, or it is refused with its cause."""

import awkward as ak
import h5py
import numpy as np
import pytest

from hepnets import InputError
from hepnets.jets import Jets, read, stream, task
from hepnets.jets.particles import PARTICLE_TYPES

PARTICLES = {role: role for role in ("pt", "eta", "phi", "mass")}
EVENTS = np.array([7, 7, 8, 9, 9, 9])


@pytest.fixture
def columns(sample):
    return {role: getattr(sample.p, role) for role in PARTICLES}


@pytest.fixture
def padded(sample, columns):
    return {name: sample.padded(values) for name, values in columns.items()}


def test_several_jet_trees_need_a_choice(sample, columns):
    known = sample.jetclass_columns()
    for own, options in ((known, {}), (columns, {"mapping": {"particles": PARTICLES}})):
        shifted = {name: values[:2] for name, values in own.items()}
        path = sample.root(tree=shifted, nominal=own)
        with pytest.raises(InputError, match=r"jets in the trees tree, nominal; .* --tree"):
            read(path, **options)
        sample.assert_matches(read(path, tree="nominal", **options))
        with pytest.raises(InputError, match="did you mean 'nominal'"):
            read(path, tree="nominl", **options)


def test_several_jet_groups_need_a_choice(sample, padded):
    path = sample.hdf5({f"{g}/{n}": v for g in ("test", "train") for n, v in padded.items()})
    with pytest.raises(InputError, match="jets in the trees test, train"):
        read(path, mapping={"particles": PARTICLES})
    sample.assert_matches(read(path, mapping={"particles": PARTICLES}, tree="/train"))


@pytest.mark.parametrize("option", [{"tree": "jets"}, {"collection": "Jet"}])
def test_an_option_that_suits_no_file_is_refused(sample, option):
    with pytest.raises(InputError, match="suits none of the files"):
        read(sample.npz(), **option)


def virtual(sample, padded, parts=(0, 1)):
    for part in (0, 1):
        with h5py.File(sample.folder / f"part{part}.h5", "w") as file:
            file.update({name: values[3 * part :][:3] for name, values in padded.items()})
    with h5py.File(sample.folder / "all.h5", "w") as file:
        for name, values in padded.items():
            layout = h5py.VirtualLayout(values.shape, values.dtype)
            for part in parts:
                source = h5py.VirtualSource(f"part{part}.h5", name, values[:3].shape)
                layout[3 * part : 3 * part + 3] = source
            file.create_virtual_dataset(name, layout)
    return sample.folder / "all.h5"


def test_a_virtual_file_must_have_all_its_parts(sample, padded):
    path, mapping = virtual(sample, padded), {"particles": PARTICLES}
    sample.assert_matches(read(path, mapping=mapping))
    for content in ({}, {name: values[:2] for name, values in padded.items()}):
        with h5py.File(sample.folder / "part1.h5", "w") as file:
            file.update(content)
        with pytest.raises(InputError, match=r"finds less than it needs at pt in part1\.h5"):
            read(path, mapping=mapping)
    (sample.folder / "part1.h5").unlink()
    with pytest.raises(InputError, match=r"has lost its part part1\.h5"):
        read(path, mapping=mapping)
    with pytest.raises(InputError, match="has no part for row 3"):
        read(virtual(sample, padded, parts=[0]), mapping=mapping)


@pytest.mark.parametrize("witness", ["nConstituents", "rawFactor", None])
def test_pfnano_jets_must_have_all_their_constituents(sample, witness):
    columns = sample.pfnano_columns()
    by_event = ak.num(columns["FatJet_pt"])
    counts = ak.unflatten(ak.num(sample.p), by_event)
    known = {"nConstituents": counts, "rawFactor": 0 * counts + 0.2}
    columns |= {f"FatJet_{witness}": known[witness]} if witness else {}
    columns["FatJet_pt"] = columns["FatJet_pt"] * 1.25  # corrected
    sample.assert_matches(read(sample.root(Events=columns)))

    # The fewer facts there are, the more must be missing for it to show.
    lost = {"nConstituents": 1, "rawFactor": 3, None: 9}[witness]
    jets = columns["FatJetPFCands_jetIdx"]
    is_lost = (jets == 1) & (ak.local_index(jets) >= 17 - lost - 2 * (lost > 7)) & (by_event == 2)
    for end in ("jetIdx", "pFCandsIdx"):
        columns[f"FatJetPFCands_{end}"] = columns[f"FatJetPFCands_{end}"][~is_lost]
    path = sample.root(Events=columns)
    with pytest.raises(InputError, match="row 1: the file has only part of the jet's constituents"):
        read(path)
    with pytest.warns(match="skipped 1 row"):
        assert read(path, bad_rows="skip").origins.row.tolist() == [0, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("mapping", "options"),
    [
        ({"label": "y", "jet_features": {"flavour": "y"}}, {}),
        ({"jet_features": ["y"]}, {"label": "y"}),
        ({"jet_features": ["y"]}, {"target": "y"}),
        ({"label": "hot", "jet_features": ["hot[1]"]}, {}),
    ],
)
def test_the_truth_may_not_be_a_feature(sample, padded, mapping, options):
    path = sample.npz(**padded, hot=np.eye(2)[sample.labels])
    mapping = mapping | {"particles": PARTICLES}
    with pytest.raises(InputError, match=r"is both the (label|target) and a feature"):
        read(path, mapping=mapping, **options)
    assert read(path, mapping=mapping, features=[], **options).feature_names == ()


@pytest.mark.parametrize("name", ["pt_gev", "rapidity", "phi", "pdg_id", "particle_type"])
def test_a_feature_may_not_hide_what_particles_have(name):
    with pytest.raises(InputError, match=f"cannot be called '{name}'"):
        Jets.from_arrays([[1]], [[0]], [[0]], particle_features={name: [[7]]})


def test_letter_case_parts_no_class_between_files(sample):
    paths = [
        sample.npz("a.npz", y=np.array(["QCD", "top"])[sample.labels]),
        sample.npz("b.npz", y=np.array(["qcd ", "Top"])[sample.labels]),
    ]
    for jets in (read(paths), stream(paths).load()):
        assert jets.class_names == ("QCD", "top")
        assert jets.labels.tolist() == 2 * sample.labels.tolist()


def test_names_that_differ_by_case_within_a_file_need_a_word(sample, padded):
    path = sample.npz(**padded, y=["b", "B", "B", "b", "B", "b"])
    with pytest.raises(InputError, match="'B' and 'b' differ only by letter case"):
        read(path)
    with pytest.raises(InputError, match="differ only by letter case"):
        read(classes={"QCD": path, "qcd": sample.npz("b.npz")})
    mapping = {"label": "y", "particles": PARTICLES}
    two = read(path, mapping=mapping | {"class_names": ["b", "B"]})
    assert two.labels.tolist() == sample.labels.tolist()
    assert read(path, mapping=mapping | {"class_names": ["b"]}).labels.tolist() == [0] * 6


def test_the_label_option_keeps_the_class_names_of_a_mapping(sample, padded):
    path = sample.npz(**padded, flavour=[0, 5, 5, 21, 5, 0])
    mapping = {"class_names": {"light": [0, 21], "b": 5}, "particles": PARTICLES}
    jets = read(path, mapping=mapping, label="flavour")
    assert (jets.class_names, jets.labels.tolist()) == (("light", "b"), sample.labels.tolist())
    with pytest.raises(InputError, match="class_names are for its label y"):
        read(path, mapping=mapping | {"label": "y"}, label="flavour")


def test_a_mapping_keeps_the_weights_that_the_layout_finds(sample, columns):
    path = sample.pfnano()
    mapping = {"particles": {role: f"PFCands_{role}" for role in PARTICLES}}
    assert read(path, mapping=mapping).weights.tolist() == [1, 1, -3, -3, -3, 4]
    assert read(path, mapping=mapping, weight="none").weights is None
    assert read(path, mapping=mapping | {"weight": "None"}).weights is None
    of_particles = sample.parquet(columns | {"weight": columns["pt"]})
    assert read(of_particles, mapping={"particles": PARTICLES}).weights is None


@pytest.mark.parametrize("place", ["field", "group", "outside", "record", "branch", "friend"])
def test_event_numbers_are_found_wherever_they_lie(sample, columns, padded, place):
    mapping = {"particles": PARTICLES}
    decoys = {"runs/event": np.arange(2), "a/eventNumber": padded["pt"]}
    if place == "field":
        path = sample.hdf5(padded | {"jets": np.rec.fromarrays([EVENTS], names="eventNumber")})
    elif place == "group":
        path = sample.hdf5(padded | decoys | {"info/event_id": EVENTS})
    elif place == "outside":
        path = sample.hdf5({f"jets/{n}": v for n, v in padded.items()} | {"event": EVENTS})
    elif place == "record":
        path = sample.parquet(columns | {"event": ak.zip({"number": EVENTS, "run": EVENTS * 0})})
    elif place == "branch":
        path = sample.root(jets=columns | {"EventInfo.eventNumber": EVENTS})
    else:
        path = sample.root(runs={"event": np.arange(2)}, jets=columns, info={"evt": EVENTS})
    assert read(path, mapping=mapping).groups.tolist() == EVENTS.tolist()
    assert read(path, mapping=mapping, split_by="none").groups is None


@pytest.mark.parametrize("marker", [-9, -10, -99.9, -999, 999, 9999, 3e38])
@pytest.mark.parametrize("role", ["eta", "phi"])
def test_a_marker_in_an_angle_is_a_bad_value(sample, padded, role, marker):
    padded[role][4, 2] = marker
    with pytest.raises(InputError, match=r"row 4: a particle's \w+ is a marker"):
        read(sample.npz(**padded), mapping={"particles": PARTICLES})


@pytest.mark.parametrize(
    ("roles", "marked", "marker"),
    [
        ("px py pz", "px py pz", -999),
        ("px py pz", "px py pz", 9999),
        ("px py pz energy", "energy", 9999),
        ("pt eta phi mass", "mass", -999),
        ("pt eta phi mass", "mass", 999),
        ("pt eta phi", "pt", 3e38),
    ],
)
def test_a_marker_in_any_other_momentum_is_a_bad_value(sample, roles, marked, marker):
    arrays = {role: sample.padded(getattr(sample.p, role)) for role in roles.split()}
    for role in marked.split():
        arrays[role][4, 2] = marker
    with pytest.raises(InputError, match=r"row 4: .* marker"):
        read(sample.npz(**arrays), mapping={"particles": {role: role for role in arrays}})


def test_only_hadrons_are_typed_as_hadrons():
    expected = {310: "neutral hadron", 3312: "hadron-", 1000010020: "hadron+"}
    expected |= dict.fromkeys([0, 12, 21, 999999999, 1000022], "other")
    ones = [[1] * len(expected)]
    types = Jets.from_arrays(ones, ones, ones, [list(expected)]).particle_type
    assert [PARTICLE_TYPES[kind] for kind in types] == list(expected.values())


def test_a_null_flag_names_no_type(sample):
    columns = sample.jetclass_columns()
    columns["part_isMuon"] = ak.mask(columns["part_isMuon"], ak.local_index(sample.p) != 8)
    with pytest.raises(InputError, match="row 1: a particle's charge or type is NaN"):
        read(sample.parquet(columns))


def test_a_new_mapping_keeps_the_weights_that_a_run_was_trained_with(sample, padded):
    def weights(mapping, **columns):
        reading = {"mapping": mapping | {"label": "y", "particles": PARTICLES}}
        paths = [sample.npz(**padded, **columns)]
        jets = task.stream(paths, labelled=True, reading=reading, trained_with={"weight": "w"})
        return jets.load().weights

    assert weights({}, w=EVENTS).tolist() == EVENTS.tolist()
    assert weights({"weight": "v"}, w=EVENTS, v=-EVENTS).tolist() == (-EVENTS).tolist()
    assert weights({}) is None
