import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from hepnets import InputError
from hepnets.muons import Tracks, simulate
from hepnets.muons.tracks import CSC_SLOTS, MASK, SLOTS, combination_name


@pytest.fixture(scope="module")
def tracks():
    return simulate(500, seed=1)


def test_a_slice_shares_memory_and_rows_remember_their_origin(tracks):
    assert np.shares_memory(tracks[10:20].hits, tracks.hits)
    assert tracks[np.array([40, 7])].origins.name(1) == "simulation with seed 1, row 7"
    np.testing.assert_array_equal(tracks[-1].hits, tracks.hits[-1:])


def test_a_combination_names_the_csc_slots_with_hits(tracks):
    for hits, combination in zip(tracks.hits, tracks.combination, strict=True):
        present = [name for slot, name in enumerate(CSC_SLOTS) if hits[slot, MASK] == 0]
        assert combination_name(combination) == " ".join(present)


def test_joined_tracks_have_only_the_slots_and_truth_that_all_have(tracks):
    table = replace(simulate(20, complete=True), truth=None)
    joined = Tracks.concatenate([tracks, table])
    assert (tracks.slots, joined.slots, len(joined)) == (SLOTS, CSC_SLOTS, 520)
    with pytest.raises(InputError, match="no RPC, GEM or ME0 hits"):
        joined.slot_hits(len(SLOTS))
    with pytest.raises(InputError, match="no true q/pT"):
        _ = joined.pt_gev


def test_files_and_metrics_need_no_keras():
    code = "import sys, hepnets.muons.task; sys.exit(bool({'keras', 'jax'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
