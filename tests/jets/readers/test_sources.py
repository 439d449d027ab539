"""Files read a block at a time. The jets here are numbered, so that any slip shows."""

import pickle
from unittest.mock import patch

import awkward as ak
import h5py
import numpy as np
import pytest
import uproot
from hypothesis import given, settings
from hypothesis import strategies as st

from hepnets import InputError
from hepnets.jets import Jets, read
from hepnets.jets.inspection import describe
from hepnets.jets.jets import check_same_content
from hepnets.jets.readers import class_names, sources

JETS = 12
COUNTS = np.array([3, 0, 1, 4, 2, 2, 0, 0, 5, 1, 3, 2])
JETS_IN_EVENT = [0, 2, 1, 0, 0, 4, 1, 3, 1, 0]
LABELS = np.array([7] * 5 + [2] * 6 + [30])
PT = ak.unflatten(np.arange(1.0, COUNTS.sum() + 1), COUNTS)
COLUMNS = {"pt": PT, "eta": PT / 100, "phi": -PT / 100, "kind": LABELS, "serial": np.arange(JETS)}
MAPPING = {"label": "kind", "particles": {role: role for role in ("pt", "eta", "phi")}}


def block_bytes(size):
    return patch("hepnets.data.blocks.BLOCK_BYTES", size)


def blocks_of(path, **options):
    (source,) = sources(path, **options)
    return list(source.blocks())


def write_every_format(folder, columns):
    padded = {
        name: ak.to_numpy(ak.fill_none(ak.pad_none(v, 6), 0)) if v.ndim == 2 else v
        for name, v in columns.items()
    }
    np.savez_compressed(folder / "rows.npz", **padded)
    np.savez(folder / "columns.npz", **{name: np.asfortranarray(v) for name, v in padded.items()})
    with h5py.File(folder / "chunks.h5", "w") as file:
        for rows, (name, values) in enumerate(padded.items(), 2):
            file.create_dataset(name, data=values, chunks=(rows, *values.shape[1:]))
    table = ak.Array(columns)
    with uproot.recreate(folder / "tree.root") as one, uproot.recreate(folder / "rn.root") as other:
        one.mktree("jets", {name: table[name].type.content for name in columns})
        other.mkrntuple("jets", table.layout.form)
        for rows in (np.s_[:1], np.s_[1:8], np.s_[8:]):
            one["jets"].extend({name: ak.to_packed(table[name][rows]) for name in columns})
            other["jets"].extend(ak.to_packed(table[rows]))
    ak.to_parquet(table, folder / "one_group.parquet")
    ak.to_parquet(table, folder / "groups.parquet", row_group_size=5)
    events = {name: ak.unflatten(values, JETS_IN_EVENT) for name, values in columns.items()}
    ak.to_parquet(ak.Array(events), folder / "events.parquet")
    return sorted(folder.iterdir())


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return write_every_format(tmp_path_factory.mktemp("formats"), COLUMNS)


@settings(max_examples=4, deadline=None)
@given(size=st.integers(1, 900))
def test_no_result_depends_on_the_block_size(files, size):
    for path in files:
        with block_bytes(size):
            blocks = blocks_of(path, mapping=MAPPING, keep="serial")
        assert all(len(block) and block.class_names == ("2", "7", "30") for block in blocks)
        assert len(blocks) > 2 or size > 100
        jets = Jets.concatenate(blocks)
        assert ak.unflatten(jets.pt_gev, jets.counts).tolist() == PT.tolist()
        np.testing.assert_allclose(jets.phi, -jets.pt_gev / 100, rtol=1e-6)
        assert jets.labels.tolist() == [1] * 5 + [0] * 6 + [2]
        assert jets.origins.row.tolist() == jets.kept["serial"].tolist() == list(range(JETS))
        if path.stem == "events":
            assert jets.groups.tolist() == read(path, mapping=MAPPING).groups.tolist()
            assert len(set(jets.groups)) == np.count_nonzero(JETS_IN_EVENT)
        else:
            assert jets.groups is None


@pytest.mark.parametrize("size", [1, 300, 10**6])
def test_the_first_bad_jet_is_named_by_its_row_in_the_file(tmp_path, size):
    bad = {"phi": ak.where(PT == 13, np.nan, COLUMNS["phi"]), "pt": ak.where(PT == 23, np.nan, PT)}
    for path in write_every_format(tmp_path, COLUMNS | bad):
        with (
            block_bytes(size),
            pytest.raises(InputError, match=r"row 8: .* phi is NaN or infinite; --bad-rows skip"),
        ):
            blocks_of(path, mapping=MAPPING)


@pytest.mark.parametrize("layout", ["npz", "top", "top_fixed", "top_parquet", "jetclass_root"])
def test_known_layouts_a_row_at_a_time(sample, layout):
    with block_bytes(1):
        blocks = blocks_of(getattr(sample, layout)())
    assert len(blocks) >= 5
    assert len({block.class_names for block in blocks}) == 1
    sample.assert_matches(Jets.concatenate(blocks))


def test_pfnano_an_event_at_a_time(sample):
    with block_bytes(1):
        blocks = blocks_of(sample.pfnano(), label="FatJet_hadronFlavour")
        by_event = blocks_of(sample.pfnano(), label="event")
    assert {block.class_names for block in blocks} == {("0", "5")}
    assert {block.class_names for block in by_event} == {("70", "72", "73")}  # 71 has no jet
    sample.assert_matches(Jets.concatenate(blocks))


def test_gaps_and_long_text_in_a_late_block_change_no_earlier_one(sample):
    late = {
        "event": [2**60 + row for row in range(JETS - 1)] + [None],
        "serial": [*range(JETS - 1), None],
        "note": ["a"] * (JETS - 1) + ["longer"],
    }
    with block_bytes(1):
        blocks = blocks_of(sample.parquet(COLUMNS | late), mapping=MAPPING, keep=["serial", "note"])
    types = {tuple(column.dtype.str for column in block.kept.values()) for block in blocks}
    assert types == {("<i8", "<U6")}
    groups = read(sample.folder / "jets.parquet", mapping=MAPPING).groups
    assert groups[:-1].tolist() == late["event"][:-1]


def test_inspect_adds_up_the_blocks(sample):
    particles = np.load(sample.npz())["X"]
    particles[[2, 5], 0, 2] = np.nan
    path = sample.npz(X=particles, event=[1, 2, 1, 3, 2, 1])
    with block_bytes(1):
        facts, classes, _, ranges, bad = describe(path)
        with patch("hepnets.jets.inspection._MOST_EVENTS_COUNTED", 2):
            assert dict(describe(path)[0].rows)["Events"] == "over 2, by event"
    assert {"Jets": "6", "Events": "3, by event"}.items() <= dict(facts.rows).items()
    assert classes.rows == [("gluon", "3", "50.0%"), ("quark", "3", "50.0%")]
    assert ranges.rows[0] == ["particles in a jet", "0", "5.6667", "12"]
    assert bad.rows == [("a particle's phi is NaN or infinite", "2", "2")]


def test_sources_open_nothing_and_can_be_sent_to_another_process(sample):
    absent, present = sources([sample.folder / "absent.npz", sample.npz()])
    sample.assert_matches(next(pickle.loads(pickle.dumps(present)).blocks()))
    with pytest.raises(InputError, match="no such file"):
        next(absent.blocks())


def test_the_classes_of_all_files_are_known_before_their_jets(sample, files):
    low, high = sample.npz("a.npz", y=[10, 2] * 3), sample.npz("b.npz", y=[3, 2] * 3)
    cases = [
        ([low, high], {}, ("2", "3", "10")),
        ([low], {"labelled": False}, ()),
        ([low], {"target": "y"}, ()),
        ([sample.npz("c.npz", y=np.ones(6))], {}, ("gluon", "quark")),
        ([sample.npz("d.npz", y=np.eye(4)[[0, 3, 3, 0, 1, 1]])], {}, ("0", "1", "3")),
        ([sample.jetclass_root()], {}, ("QCD", "Tbqq")),
        ([low, high], {"classes": {"b": high, "c": "unused.npz", "a": low}}, ("b", "a")),
        (files[:2], {"mapping": MAPPING}, ("2", "7", "30")),
    ]
    for paths, options, expected in cases:
        with block_bytes(500):
            assert class_names(paths, **options) == expected
        assert read(paths, **options).class_names == expected


def test_blocks_of_different_files_can_be_checked(sample):
    first, second = (blocks_of(path)[0] for path in (sample.npz(), sample.top()))
    check_same_content(first, blocks_of(sample.npz(event=np.arange(6)))[0])
    with pytest.raises(InputError, match=r"top\.h5: lacks pdg_id"):
        check_same_content(first, second)


def test_a_file_too_large_to_hold_still_streams(files):
    path = next(path for path in files if path.name == "chunks.h5")
    with block_bytes(1), patch("hepnets.data.blocks.MAX_HELD_BYTES", 500):
        assert sum(map(len, blocks_of(path, mapping=MAPPING))) == JETS
        with pytest.raises(InputError, match="for a file that is read whole"):
            read(path, mapping=MAPPING)
        with pytest.raises(InputError, match="for what is stored in one piece"):
            blocks_of(path.with_name("columns.npz"), mapping=MAPPING)


@pytest.mark.parametrize(
    ("shape", "message"),
    [((10**9, 200), "2,400 GB, .* compressed over 200 times"), ((2, 10**8), "a row .* 1,200 MB")],
)
def test_sizes_past_the_limits_are_refused_before_any_row_is_read(tmp_path, shape, message):
    with h5py.File(tmp_path / "huge.h5", "w") as file:
        for column in MAPPING["particles"]:
            file.create_dataset(column, shape, "f4", chunks=(2, 200))
    with (
        patch("hepnets.jets.readers.hdf5._read", side_effect=AssertionError),
        pytest.raises(InputError, match=message),
    ):
        blocks_of(tmp_path / "huge.h5", mapping=MAPPING, labelled=False)


def test_a_jet_past_the_particle_limit_stops_the_reading_at_its_block(sample):
    particles = np.ones((4, 10_001, 3))
    particles[0, -1] = 0
    with block_bytes(1):
        blocks = sources(sample.npz(X=particles, y=None))[0].blocks()
        assert next(blocks).counts.tolist() == [10_000]
        with pytest.raises(InputError, match=r"row 1: .* limit of 10,000 particles"):
            next(blocks)
