"""The offsets and their fit, on simulated tracks with offsets that are known."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hepnets import InputError
from hepnets.muons import simulate
from hepnets.muons.alignment import Alignment, fitting
from hepnets.muons.alignment.offsets import SHAPE
from hepnets.muons.stand_ins import station_hits
from hepnets.muons.tracks import MASK, MISSING_HIT, PHI, RING

TRACKS = simulate(4000, seed=2, pt_range=(20, 80), detector="run2")
IDEAL = Alignment.none().imposed(TRACKS)
TERMS = np.zeros(SHAPE)
TERMS[0, 0], TERMS[1, 0], TERMS[1, 1], TERMS[0, 4] = [4, 7, -3], [-5, 0, 8], [2, -4, 0], [3, 0, 1]
SHIFTED = Alignment(TERMS).imposed(TRACKS)


def error_left(alignment, tracks=SHIFTED, inner=0, outer=2):
    """The RMS by which Δφ differs from an ideal detector's."""
    hits = alignment.corrected(tracks).hits[:, :5]
    off = hits[..., PHI] - station_hits(IDEAL.hits)[..., PHI]
    both = (hits[:, [inner, outer], MASK] == 0).all(axis=1)
    return np.sqrt(np.mean((off[both, outer] - off[both, inner]) ** 2))


def test_an_rpc_stands_in_only_where_its_station_has_no_csc_hit():
    hits = np.tile(MISSING_HIT, (1, 12, 1))
    csc, rpc = [500, 40, 1, 0, 1, 1, 0], [496, 44, 0, 0, 2, 0, 0]
    hits[0, [0, 2]], hits[0, [5, 6, 7]] = csc, rpc
    marked = [496, 44, 0, 0, 0, 0, 0]
    assert_array_equal(station_hits(hits)[0], [csc, MISSING_HIT, csc, marked, MISSING_HIT])


def test_an_offset_follows_the_global_azimuth():
    # Sector 2 starts at 75°, which is the word 22 × 60.
    assert Alignment(TERMS).offsets(1, 2, 0, 1, 37 * 60) == pytest.approx(-5 + 8)
    assert Alignment(TERMS).offsets(-1, 6, 0, 4, 67 * 60) == pytest.approx(4 + 7)


def test_correcting_undoes_imposing_but_for_rounding():
    assert error_left(Alignment.none()) > 6
    assert error_left(Alignment(TERMS)) < 0.5


@pytest.mark.parametrize(("inner", "outer"), [(0, 2), (1, 2), (3, 4)])
def test_some_hundreds_of_muons_find_the_offsets(inner, outer):
    assert error_left(fitting.fit(SHIFTED[:600]), SHIFTED, inner, outer) < 1.5


def test_mismatched_muons_and_unequal_charges_do_little_harm():
    tracks = SHIFTED[(SHIFTED.q_over_pt > 0) | (np.arange(len(SHIFTED)) % 4 == 0)][:700]
    hits = tracks.hits.copy()
    hits[::10, 0, PHI] += 200 * (1 - hits[::10, 0, MASK])
    assert error_left(fitting.fit(replace(tracks, hits=hits))) < 2


def test_a_ring_without_muons_follows_its_disk_and_an_endcap_without_any_stays():
    seen = (SHIFTED.endcap > 0) & (SHIFTED.hits[:, 0, RING] != 4)
    terms = fitting.fit(SHIFTED[seen]).terms
    assert_allclose(terms[0], 0, atol=1e-9)
    assert 0.4 < terms[1, 0, 4] @ TERMS[1, 0, 4] / np.sum(TERMS[1, 0, 4] ** 2) < 1


def test_too_few_muons_of_a_charge_are_refused():
    with pytest.raises(InputError, match=r"and 0 negative prompt muons over 8 GeV"):
        fitting.check_enough(SHIFTED[SHIFTED.q_over_pt > 0])
