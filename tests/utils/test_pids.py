import numpy as np
import pytest
from particle import PDGID

from hepnets import InputError
from hepnets.utils import remap_pids
from hepnets.utils.pids import STABLE_PIDS, is_charged

CODES = [22, 211, -211, 321, -321, 130, 2112, -2112, 2212, -2212, 11, -11, 13, -13, 0]
FROM_ENERGYFLOW = [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.1, 1.2, 1.3, 0]


def events(jets=1, dtype=float):
    array = np.ones((jets, len(CODES), 4), dtype)
    array[..., 3] = CODES
    return array


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_padded_and_ragged_events_change_in_place(dtype):
    padded, ragged = events(2, dtype), list(events(2, dtype))
    remap_pids(padded)
    remap_pids(ragged)
    assert np.array_equal(padded, ragged)
    assert np.array_equal(padded[1, :, 3], np.array(FROM_ENERGYFLOW, dtype))
    assert (padded[..., :3] == 1).all()


@pytest.mark.parametrize("unknown", [310, 1000010020, 0.1, 211.5, np.nan])
def test_an_unknown_code_is_located_and_changes_nothing(unknown):
    array = events(5000)
    array[4900, 2, 3] = unknown
    with pytest.raises(KeyError, match="jet 4900, particle 2: unknown PDG code"):
        remap_pids(array)
    assert array[0, :, 3].tolist() == CODES
    remap_pids(array, error_on_unknown=False)
    assert array[4900, :4, 3].tolist() == [0, 0.1, 0, 0.3]


def test_what_cannot_change_in_place_is_refused():
    for unchangeable in (events(dtype=int), events().tolist(), events()[0]):
        with pytest.raises(InputError, match="in place"):
            remap_pids(unchangeable)


def test_charges_agree_with_the_particle_data_group():
    codes = [*STABLE_PIDS, 3222, 3122, 310, -3312, 12, 1000010020]
    assert is_charged(np.array(codes)).tolist() == [PDGID(code).charge != 0 for code in codes]
