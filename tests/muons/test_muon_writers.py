from dataclasses import replace

import numpy as np
import pytest

from hepnets import InputError
from hepnets.muons import read, simulate, simulate_to_file, write
from hepnets.muons.tracks import BLOCK_TRACKS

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
