"""Files as productions leave them."""

import tomllib

import awkward as ak
import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import uproot

from hepnets import InputError
from hepnets.jets import Jets, read, stream
from hepnets.jets.inspection import describe

PARTICLES = {role: role for role in ("pt", "eta", "phi", "mass")}
MAPPING = {"particles": PARTICLES}


@pytest.fixture
def columns(sample):
    return {role: getattr(sample.p, role) for role in PARTICLES}


def empty_skim(sample, kind):
    path, columns = sample.folder / "skim", sample.jetclass_columns()
    if kind == "no rows":
        return sample.root("skim", tree={name: values[:0] for name, values in columns.items()})
    if kind == "no tree":
        with uproot.recreate(path) as file:
            file["cutflow"] = np.histogram([1, 2])
    elif kind == "no types":
        pq.write_table(pa.table({name: [] for name in columns}), path)
    elif kind == "no datasets":
        h5py.File(path, "w").close()
    else:
        return sample.npz("skim", X=[], y=[])
    return path


@pytest.mark.parametrize("kind", ["no rows", "no tree", "no types", "no datasets", "no shape"])
def test_an_empty_skim_among_others(sample, kind):
    paths = [empty_skim(sample, kind), sample.jetclass_root()]
    for jets in (read(paths), stream(paths, labelled=True).stored().load()):
        sample.assert_matches(jets)
        assert jets.class_names == ("QCD", "Tbqq")
    for whole in (lambda: read(paths[0]), stream(paths[0]).load, stream(paths[0]).stored):
        with pytest.raises(InputError, match="skim: holds no jets"):
            whole()


def test_a_parquet_folder(sample, columns):
    folder = sample.folder / "jets.parquet"
    folder.mkdir()
    (folder / "_SUCCESS").touch()
    for number, rows in ((2, slice(4)), (10, slice(4, None))):
        ak.to_parquet(ak.to_packed(ak.Array(columns)[rows]), folder / f"part-{number}.parquet")
    sample.assert_matches(read(folder, mapping=MAPPING))
    assert dict(describe(folder, mapping=MAPPING)[0].rows)["Jets"] == "6"


@pytest.mark.parametrize("form", ["lists", "fixed lists", "records", "wide", "events"])
@pytest.mark.parametrize("roles", ["pt eta phi mass", "px py pz energy"])
def test_null_padding(sample, roles, form):
    particles = {role: role for role in roles.split()}
    lists = {role: getattr(sample.p, role) for role in particles} | {"id": sample.pdg_id}
    padded = {name: ak.pad_none(v, 12, clip=form != "lists") for name, v in lists.items()}
    particles["pdg_id"], per_jet = "id", {"y": sample.labels}
    if form == "records":
        padded = {"p": ak.pad_none(ak.zip(lists), 12)}
        particles = {role: f"p.{name}" for role, name in particles.items()}
    elif form == "wide":
        padded = {f"{name}_{i}": v[:, i] for name, v in padded.items() for i in range(12)}
        particles = {role: f"{name}_{{i}}" for role, name in particles.items()}
    elif form == "events":
        in_events = {n: ak.unflatten(v, [4, 0, 2]) for n, v in (padded | per_jet).items()}
        padded, per_jet = {n: ak.pad_none(v, 5).tolist() for n, v in in_events.items()}, {}
    jets = read(sample.parquet(padded | per_jet), mapping={"label": "y", "particles": particles})
    sample.assert_matches(jets)
    assert jets.pdg_id.tolist() == ak.flatten(sample.pdg_id).tolist()
    assert jets.labels.tolist() == sample.labels.tolist()


def test_null_padding_in_memory(sample):
    arrays = (ak.pad_none(values, 12) for values in (sample.p.pt, sample.p.rapidity, sample.p.phi))
    sample.assert_matches(Jets.from_arrays(*arrays))


@pytest.mark.parametrize("wide", [False, True])
def test_a_null_in_one_momentum_is_no_padding(sample, columns, wide):
    columns["pt"] = ak.mask(columns["pt"], ak.local_index(sample.p) != 8)
    particles = PARTICLES
    if wide:
        padded = {name: ak.pad_none(values, 12) for name, values in columns.items()}
        columns = {f"{name}_{i}": v[:, i] for name, v in padded.items() for i in range(12)}
        particles = {role: f"{role}_{{i}}" for role in PARTICLES}
    with pytest.raises(InputError, match=r"row 1: .* NaN"):
        read(sample.parquet(columns), mapping={"particles": particles})


def test_a_metadata_tree_before_the_jets(sample, columns):
    metadata = {"sum_of_weights": np.ones(2)}
    sample.assert_matches(read(sample.root(Events=metadata, jets=sample.jetclass_columns())))
    path = sample.root(Events=metadata, jets=columns)
    sample.assert_matches(read(path, mapping=MAPPING))
    suggested = tomllib.loads("\n".join(line for (line,) in describe(path)[-1].rows))
    sample.assert_matches(read(path, mapping=suggested))
    with h5py.File(path := sample.top(), "r+") as file:
        file["meta/sum_of_weights"] = [1.0]
    sample.assert_matches(read(path))


@pytest.mark.parametrize("labels", [(0, 5), (1, 4, 5), (0, 1, 2), (1, -1), ("top", "W", "QCD")])
def test_files_of_one_class_each_with_any_labels(sample, labels):
    paths = [sample.npz(f"{label}.npz", y=[label] * 6) for label in labels]
    for jets in (read(paths), stream(paths).load()):
        assert sorted(jets.class_names) == sorted(map(str, labels))
        assert [jets.class_names[i] for i in jets.labels[::6]] == list(map(str, labels))


def test_hdf5_with_a_user_block_and_links(sample, columns):
    path = sample.folder / "matlab.mat"
    with h5py.File(path, "w", userblock_size=1024) as file:
        for name, values in columns.items():
            file[f"v2/{name}_raw"] = sample.padded(values)
            file[f"v2/{name}"] = h5py.SoftLink(f"/v2/{name}_raw")
        file["latest"], file["v2/up"] = h5py.SoftLink("/v2"), h5py.SoftLink("/")
        file["gone"], file["circle"] = h5py.SoftLink("/nothing"), h5py.SoftLink("/circle")
        file["far"] = h5py.ExternalLink("other.h5", "/y")
    for options in ({"tree": "latest"}, {}):
        sample.assert_matches(read(path, mapping=MAPPING, **options))
    particles = {role: f"latest/{role}" for role in PARTICLES}
    for label, reason in (("gone", "nothing"), ("circle", "nothing"), ("far", "another file")):
        with pytest.raises(InputError, match=f"{label} is a link to {reason}"):
            read(path, mapping={"particles": particles, "label": label})


def test_hdf5_where_the_file_system_has_no_locks(sample, monkeypatch):
    path, real = sample.top(), h5py.File.__init__

    def without_locks(self, name, *arguments, locking=None, **options):
        if locking is None and name == str(path):
            raise OSError(524, "Unable to synchronously open file (unable to lock file)")
        real(self, name, *arguments, locking=locking, **options)

    monkeypatch.setattr(h5py.File, "__init__", without_locks)
    sample.assert_matches(read(path))
