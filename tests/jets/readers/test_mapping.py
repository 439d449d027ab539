import tomllib

import awkward as ak
import h5py
import numpy as np
import pytest

from hepnets import InputError
from hepnets.jets import read
from hepnets.jets.inspection import describe, recognises

PARTICLES = {"pt": "c_pt", "eta": "c_eta", "phi": "c_phi", "mass": "c_mass"}
TOML = """
tree = "jets"
label = "flavour"
class_names = { light = [0, 21], b = 5 }
weight = "w"
jet_features = ["npv"]

[particles]
pt = "c_pt"
eta = "c_eta"
phi = "c_phi"
mass = "c_mass"
features = { charge = "c_q" }
"""


@pytest.fixture
def columns(sample):
    return {column: getattr(sample.p, role) for role, column in PARTICLES.items()} | {
        "c_q": sample.of_species(lambda mass, charge, *_: charge),
        "flavour": np.array([0, 5, 5, 21, 5, 0]),
        "w": np.array([1, -1, 2, 1, 1, 0.5]),
        "npv": np.arange(6),
        "EventNumber": np.array([7, 7, 8, 9, 9, 9]),
    }


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_toml_mapping_names_everything(sample, columns, encoding):
    path = sample.root(other={"x": np.arange(3)}, jets=columns)
    (sample.folder / "map.toml").write_text(TOML, encoding, newline="\r\n")
    jets = read(path, mapping=sample.folder / "map.toml")
    sample.assert_matches(jets)
    assert jets.class_names == ("light", "b")
    assert jets.labels.tolist() == sample.labels.tolist()
    assert jets.weights.tolist() == columns["w"].tolist()
    assert jets.groups.tolist() == columns["EventNumber"].tolist()
    assert jets.jet_features["npv"].tolist() == list(range(6))
    assert jets.particle_features["charge"].tolist() == ak.flatten(columns["c_q"]).tolist()


@pytest.mark.parametrize(
    "roles",
    ["px py pz energy", "px py pz mass", "pt eta phi energy", "pt rapidity phi energy"],
)
def test_every_set_of_coordinates_in_mev(sample, roles):
    scale = dict.fromkeys(["eta", "rapidity", "phi"], 1)
    path = sample.parquet({r: getattr(sample.p, r) * scale.get(r, 1000) for r in roles.split()})
    jets = read(path, mapping={"unit": "MeV", "particles": {r: r for r in roles.split()}})
    sample.assert_matches(jets)
    np.testing.assert_allclose(jets.mass_gev, ak.flatten(sample.p.mass), atol=1e-4)


@pytest.mark.parametrize("roles", ["px py pz", "pt eta phi"])
def test_without_a_mass_rapidity_is_pseudorapidity(sample, roles):
    path = sample.parquet({role: getattr(sample.p, role) for role in roles.split()})
    jets = read(path, mapping={"particles": {role: role for role in roles.split()}})
    np.testing.assert_allclose(jets.rapidity, ak.flatten(sample.p.eta), atol=1e-6)


def test_an_energy_below_the_momentum_is_refused(sample):
    path = sample.parquet({role: getattr(sample.p, role) for role in PARTICLES})
    swapped = {"pt": "pt", "eta": "eta", "phi": "phi", "energy": "mass"}
    with pytest.raises(InputError, match="row 0: a particle's energy is below its momentum"):
        read(path, mapping={"particles": swapped})


def test_hdf5_with_stacked_columns_and_one_hot_labels(sample):
    stacked = np.stack([sample.padded(getattr(sample.p, role)) for role in PARTICLES], axis=-1)
    path = sample.hdf5({"train/X": stacked, "train/y": np.eye(2)[sample.labels]})
    particles = {role: f"X[{index}]" for index, role in enumerate(PARTICLES)}
    jets = read(path, mapping={"tree": "train", "label": "y", "particles": particles})
    sample.assert_matches(jets)
    assert jets.labels.tolist() == sample.labels.tolist()


def other_file(sample, columns, kind):
    momenta = {role: columns[column] for role, column in PARTICLES.items()}
    names = np.array(["qcd", "top"])[sample.labels]
    if kind == "root":
        return sample.root(jets=columns)
    if kind == "records":
        return sample.parquet({"parts": ak.zip(momenta), "label": names})
    if kind == "events":
        nested = {f"jetPart{r.title()}": ak.unflatten(v, [4, 0, 2]) for r, v in momenta.items()}
        return sample.parquet(nested | {"label": ak.unflatten(sample.labels, [4, 0, 2])})
    if kind == "wide":
        padded = {role: sample.padded(values).T for role, values in momenta.items()}
        wide = {f"{r}{i + 1}": slot for r in padded for i, slot in enumerate(padded[r])}
        return sample.parquet(wide | {"label": sample.labels})
    if kind == "compound":
        fields = [sample.padded(values, np.nan) for values in momenta.values()]
        tracks = np.rec.fromarrays([*fields, ~np.isnan(fields[0])], names=[*momenta, "valid"])
        return sample.hdf5({"tracks": tracks, "label": names.astype("S")})
    lists = {role: np.empty(6, h5py.vlen_dtype("f8")) for role in momenta}
    for role, rows in lists.items():
        rows[:] = [ak.to_numpy(row) for row in momenta[role]]
    return sample.hdf5(lists | {"label": names.astype(h5py.string_dtype())})


@pytest.mark.parametrize("kind", ["root", "records", "events", "wide", "compound", "lists"])
def test_the_mapping_that_inspect_prints_reads_the_file(sample, columns, kind):
    path = other_file(sample, columns, kind)
    assert not recognises(path)
    with pytest.raises(InputError, match="no known jet layout"):
        read(path)
    mapping = tomllib.loads("\n".join(line for (line,) in describe(path)[-1].rows))
    jets = read(path, mapping=mapping)
    sample.assert_matches(jets)
    assert (jets.labels == 1).tolist() == sample.labels.tolist()
    if kind == "events":
        assert (jets.groups == jets.groups[0]).tolist() == [True] * 4 + [False] * 2
        assert jets.groups[4] == jets.groups[5]


def test_a_mapping_for_other_files_leaves_a_known_layout_alone(sample, columns):
    mapping = {"tree": "jets", "label": "flavour", "particles": PARTICLES}
    own = sample.root(jets=columns | {"flavour": sample.labels, "EventNumber": np.arange(6)})
    jets = read([sample.top(), own], mapping=mapping)
    sample.assert_matches(jets[:6])
    sample.assert_matches(jets[6:])
    with pytest.raises(InputError, match="the mapping fits none of the files, which lack c_pt"):
        read(sample.top(), mapping=mapping)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("weight =", "wieght =", "did you mean 'weight'"),
        ('"c_eta"', '"c_etta"', "jets.root: unknown column 'c_etta'; did you mean 'c_eta'"),
        ('"jets"', '"jet"', "unknown tree 'jet'"),
        ('phi = "c_phi"', "", "needs px, py, pz; or"),
        ("[particles]", "", r"pt belongs below the line \[particles\]"),
        ('mass = "c_mass"', 'label = "w"', r"label belongs above the line \[particles\]"),
        ('mass = "c_mass"', 'charge = "c_q"', "also need is_photon"),
        ('"w"', "3", "weight must be a name in quotes"),
        ('"w"', "w", "map.toml: cannot be read as TOML"),
        ('"w"', '"c_q"', "c_q must have one value a jet"),
        ('"c_q"', '"w"', "w must have a row of particles"),
        ("[0, 21]", "0", r"row 3: the label is not exactly one of the classes \(light, b\)"),
        ("[0, 21]", "[0, 5]", "numbers of its own"),
        ('weight = "w"', 'unit = "keV"', "unknown unit"),
    ],
)
def test_a_mistake_in_a_mapping_is_named(sample, columns, old, new, message):
    path = sample.root(other={"x": np.arange(3)}, jets=columns)
    (sample.folder / "map.toml").write_text(TOML.replace(old, new))
    with pytest.raises(InputError, match=message):
        read(path, mapping=sample.folder / "map.toml")


def test_columns_that_disagree_are_named(sample, columns):
    path = sample.parquet(columns | {"c_phi": columns["c_phi"][:, :10]})
    with pytest.raises(InputError, match="row 1: c_phi does not have one number for each"):
        read(path, mapping={"particles": PARTICLES})


def test_a_missing_value_is_a_bad_value(sample, columns):
    path = sample.parquet(columns | {"w": [1, 2, None, 4, 5, 6]})
    with pytest.raises(InputError, match="row 2: the weight is NaN"):
        read(path, mapping={"particles": PARTICLES}, weight="w")


def test_a_small_file_that_unpacks_to_a_huge_one_is_refused(sample):
    with h5py.File(sample.folder / "huge.h5", "w") as file:
        for column in PARTICLES.values():
            file.create_dataset(column, (10**9, 200), "f4", chunks=(100, 200))
    with pytest.raises(InputError, match="unpacks to 3,200 GB, over the limit"):
        read(sample.folder / "huge.h5", mapping={"particles": PARTICLES})
