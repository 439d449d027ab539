from dataclasses import replace

import numpy as np
import pytest

from hepnets import InputError
from hepnets.muons import read, simulate, simulate_to_file, write
from hepnets.muons.tracks import BLOCK_TRACKS, MISSING_HIT, OPTIONAL

SUFFIXES = [".npz", ".csv", ".parquet"]


def assert_same(found, expected):
    for name in ("hits", "road", "truth"):
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name))


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("labelled", [True, False])
def test_every_format_keeps_every_hit(tmp_path, suffix, labelled):
    tracks = simulate(BLOCK_TRACKS + 5) if labelled else replace(simulate(50), truth=None)
    write(tracks, tmp_path / f"tracks{suffix}")
    assert_same(read(tmp_path / f"tracks{suffix}"), tracks)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_simulated_file_has_the_tracks_asked_for(tmp_path, suffix):
    simulate_to_file(tmp_path / f"tracks{suffix}", 9000, seed=3)
    assert_same(read(tmp_path / f"tracks{suffix}"), simulate(9000, 3, complete=suffix != ".npz"))


def test_the_raw_file_opens_in_numpy(tmp_path):
    simulate_to_file(tmp_path / "tracks.npz", 100)
    with np.load(tmp_path / "tracks.npz") as arrays:
        variables, parameters = arrays["variables"], arrays["parameters"]
    assert (variables.shape, parameters.shape) == ((100, 87), (100, 3))
    np.testing.assert_array_equal(np.isnan(variables[:, :72]), np.tile(variables[:, 72:84], 6))


def test_the_table_has_the_columns_of_the_study(tmp_path, reference):
    simulate_to_file(tmp_path / "tracks.csv", 3)
    with (reference / "emtf" / "simulated_table.csv").open() as theirs:
        assert (tmp_path / "tracks.csv").read_text().startswith(theirs.readline())


def test_a_failure_leaves_no_file(tmp_path):
    with pytest.raises(InputError, match=r"\.npz, \.csv or \.parquet"):
        simulate_to_file(tmp_path / "tracks.root", 10)
    with pytest.raises(InputError, match="raise the pT range"):
        simulate_to_file(tmp_path / "tracks.csv", 10, pt_range=(1, 1))
    assert not list(tmp_path.iterdir())


def in_trigger_words(tracks):
    rng, count = np.random.default_rng(0), len(tracks)
    hits = np.tile(MISSING_HIT, (count, 12, 1))
    hits[:, :5] = tracks.hits[:, :5]
    return replace(
        tracks,
        hits=hits,
        words="trigger",
        endcap=rng.choice(np.int8([-1, 1]), count),
        sector=rng.integers(1, 7, count, np.int8),
        dxy_cm=rng.normal(0, 30, count).astype(np.float32),
        trigger_pt_gev=(rng.integers(2, 511, count) / 2).astype(np.float32),
        trigger_charge=rng.choice(np.int8([-1, 1]), count),
        misalignment=rng.normal(0, 5, (count, 4)).astype(np.float32),
        groups=2**53 + 1 + np.arange(count),
    )


@pytest.mark.parametrize("suffix", [".npz", ".csv", ".parquet"])
def test_words_and_optional_fields_come_back(tmp_path, suffix):
    tracks = in_trigger_words(simulate(40))
    write(tracks, path := tmp_path / f"tracks{suffix}")
    back = read(path)
    assert back.words == "trigger" and back.optional.keys() == set(OPTIONAL)
    np.testing.assert_array_equal(back.hits, tracks.hits, strict=True)
    for name, column in tracks.optional.items():
        np.testing.assert_array_equal(getattr(back, name), column, strict=True)


def test_a_column_of_the_users_own_is_not_taken_for_an_optional_field(tmp_path):
    write(replace(simulate(5), **dict.fromkeys(OPTIONAL)), path := tmp_path / "a.npz")
    np.savez(path, **dict(np.load(path)), endcap=np.full(5, 2))
    assert not read(path).optional


def test_two_kinds_of_words_are_not_joined(tmp_path):
    write(study := simulate(5), tmp_path / "a.npz")
    write(in_trigger_words(study), tmp_path / "b.npz")
    with pytest.raises(InputError, match=r"b\.npz: has the trigger's φ and bend"):
        read(tmp_path / "*.npz")
    arrays = dict(np.load(tmp_path / "b.npz"))
    np.savez(tmp_path / "b.npz", **arrays | {"trigger_words": [1, 1, 0, 1, 1]})
    with pytest.raises(InputError, match="trigger_words is 0 in some rows"):
        read(tmp_path / "b.npz")
    np.savez(tmp_path / "b.npz", **arrays | {"sector": [1, 1, 7, 1, 1]})
    with pytest.raises(InputError, match="row 2: sector is 7"):
        read(tmp_path / "b.npz")
