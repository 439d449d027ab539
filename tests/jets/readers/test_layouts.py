import awkward as ak
import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import uproot

from hepnets import InputError
from hepnets.jets import read
from hepnets.jets.features import observables
from hepnets.jets.inspection import recognises
from hepnets.jets.particles import PARTICLE_TYPES

WITH_TYPES = ["npz", "jetclass_root", "jetclass_rntuple", "jetclass_parquet", "pfnano"]
WITH_TYPES += ["nanoaod", "converted_qg"]
LAYOUTS = [*WITH_TYPES, "top", "top_fixed", "top_parquet", "atlas", "converted_top"]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_jets_whatever_the_file_name(sample, layout):
    path = getattr(sample, layout)().rename(sample.folder / "a.root:b [1].dat")
    assert recognises(path)
    jets = read(path)
    sample.assert_matches(jets)
    if "nano" not in layout:
        assert jets.labels.tolist() == sample.labels.tolist()
    if layout in WITH_TYPES:
        expected = ak.flatten(sample.of_species(lambda *facts: facts[3])).tolist()
        assert [PARTICLE_TYPES[kind] for kind in jets.particle_type] == expected


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_truncated_file_is_named(sample, layout):
    path = getattr(sample, layout)()
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 3])
    with pytest.raises(InputError, match=path.name):
        read(path)


@pytest.mark.parametrize(
    ("layout", "names"),
    [
        *((layout, ("gluon", "quark")) for layout in ("npz", "converted_qg")),
        *((layout, ("QCD", "top")) for layout in ("top", "atlas", "converted_top")),
        ("jetclass_root", ("QCD", "Tbqq")),
    ],
)
def test_class_names(sample, layout, names):
    assert read(getattr(sample, layout)()).class_names == names


@pytest.mark.parametrize("weight", ["weights", "training_weights"])
def test_atlas_weights_and_events(sample, weight):
    events = np.array([7, 7, 8, 9, 9, 9])
    jets = read(sample.atlas(**{weight: events / 2}, EventInfo_mcEventNumber=events))
    assert (2 * jets.weights).tolist() == jets.groups.tolist() == events.tolist()


def test_npz_needs_neither_pdg_codes_nor_labels(sample):
    jets = read(sample.npz(columns=3, y=None))
    sample.assert_matches(jets)
    assert (jets.pdg_id, jets.labels, jets.feature_names) == (None, None, ())


def test_npz_in_column_order_and_foreign_byte_order(sample, monkeypatch):
    monkeypatch.setattr("hepnets.data.blocks.BLOCK_BYTES", 500)
    particles = np.asfortranarray(np.load(sample.npz())["X"].astype(">f4"))
    sample.assert_matches(read(sample.npz(X=particles)))


def test_a_pickled_npz_is_refused(sample):
    with pytest.raises(InputError, match="X is pickled"):
        read(sample.npz(X=np.array([np.ones((2, 4)), np.ones((3, 4))], object)))


def test_pandas_column_names_are_never_unpickled(sample):
    class Touch:
        def __reduce__(self):
            return (sample.folder / "unpickled").touch, ()

    with pytest.raises(InputError, match="not a plain list"):
        read(sample.top(pickled_names=[Touch()]))
    assert not (sample.folder / "unpickled").exists()


def test_booleans_as_pytables_stores_them(sample):
    path = sample.top_fixed()
    with h5py.File(path, "r+") as file:
        bits, space = h5py.h5t.STD_B8LE, h5py.h5s.create_simple((6, 1))
        block = h5py.h5d.create(file["df"].id, b"block1_values", bits, space)
        block.write(space, space, (1 - sample.labels).astype("u1"), bits)
        file["df/block1_values"].attrs["CLASS"] = np.bytes_("ARRAY")
        file["df/block1_items"] = np.array(["is_qcd"], "S")
        file["df"].attrs["nblocks"] = 2
    assert read(path, label="is_qcd").labels.tolist() == (1 - sample.labels).tolist()


def test_categorical_labels_as_pandas_stores_them(sample):
    path = sample.top_parquet()
    names = pa.DictionaryArray.from_arrays(sample.labels.astype("i1"), ["light", "top"])
    pq.write_table(pq.read_table(path).append_column("name", names), path)
    jets = read(path, label="name")
    assert (jets.class_names, jets.labels.tolist()) == (("light", "top"), sample.labels.tolist())


def test_pfnano_gives_each_jet_the_facts_of_its_event(sample):
    jets = read(sample.pfnano(), label="FatJet_hadronFlavour", keep=["event"])
    assert jets.groups.tolist() == jets.kept["event"].tolist() == [70, 70, 72, 72, 72, 73]
    assert jets.weights.tolist() == [1, 1, -3, -3, -3, 4]
    assert jets.class_names == ("0", "5")
    assert jets.labels.tolist() == sample.labels.tolist()
    millimetres = ak.flatten(sample.of_species(lambda mass, charge, *_: 0.5 * abs(charge)))
    np.testing.assert_allclose(jets.particle_features["d0val"], millimetres)


def test_pfnano_indices_may_not_leave_their_event(sample):
    columns = sample.pfnano_columns()
    columns["FatJetPFCands_pFCandsIdx"] = columns["FatJetPFCands_pFCandsIdx"] + np.arange(4)
    with pytest.raises(InputError, match="entry 2: FatJetPFCands_pFCandsIdx points outside"):
        read(sample.root(Events=columns))
    with pytest.raises(InputError, match="for FatJet, not for 'Jet'"):
        read(sample.pfnano(), collection="Jet")


@pytest.mark.parametrize(
    ("name", "count", "window_gev"),
    [("benchmark_qg_2000.npz", 2000, (500, 550)), ("benchmark_top_1000.h5", 1000, (550, 650))],
)
def test_published_jets_fill_their_published_pt_window(reference, name, count, window_gev):
    jets = read(reference / "jets" / name)
    pt_gev = observables(jets)["pt_gev"]
    assert len(jets) == count
    np.testing.assert_allclose([pt_gev.min(), pt_gev.max()], window_gev, atol=0.5)


def test_published_jetclass_jets_agree_with_their_own_summary(reference):
    path = reference / "jets" / "JetClassII_example.parquet"
    jets = read(path, keep=["jet_pt", "jet_nparticles", "jet_label"])
    assert jets.counts.tolist() == jets.kept["jet_nparticles"].tolist()
    assert [int(jets.class_names[i]) for i in jets.labels] == jets.kept["jet_label"].tolist()
    assert np.median(observables(jets)["pt_gev"] / jets.kept["jet_pt"]) == pytest.approx(1, 1e-3)


@pytest.mark.parametrize("collection", ["FatJet", "Jet"])
def test_published_pfnano_agrees_with_a_plain_loop(reference, collection):
    path = reference / "jets" / "pfnano.root"
    names = [f"{collection}{end}" for end in ("_pt", "PFCands_jetIdx", "PFCands_pFCandsIdx")]
    with uproot.open(path) as file:
        events = file["Events"].arrays([*names, "PFCands_pt"]).tolist()
    expected = [
        [e["PFCands_pt"][i] for j, i in zip(e[names[1]], e[names[2]], strict=True) if j == jet]
        for e in events
        for jet in range(len(e[names[0]]))
    ]
    jets = read(path, collection=collection)
    assert ak.unflatten(jets.pt_gev, jets.counts).tolist() == expected
