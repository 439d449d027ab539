import numpy as np
import pytest

from hepnets import InputError
from hepnets.muons import simulate
from hepnets.muons.simulator.digitisation import roads
from hepnets.muons.tracks import BEND, FRONT, MASK, PHI, THETA

ME11, ME2 = 0, 2


@pytest.fixture(scope="module")
def tracks():
    return simulate(400_000, seed=1)


def with_hits(tracks, *slots):
    return tracks[~tracks.hits[:, slots, MASK].any(axis=1)]


def test_a_seed_fixes_the_tracks_whatever_their_number(tracks):
    np.testing.assert_array_equal(simulate(9000, seed=1).hits, tracks.hits[:9000])
    assert not np.array_equal(simulate(100, seed=2).hits, tracks.hits[:100])


def test_the_gun_is_flat_in_inverse_pt():
    inverse_pt = np.abs(simulate(20_000, pt_range=(10, 50)).q_over_pt)
    expected = np.linspace(0.02, 0.1, 5)
    np.testing.assert_allclose(np.quantile(inverse_pt, np.linspace(0, 1, 5)), expected, atol=1e-3)


def test_words_are_whole_and_tracks_have_two_stations(tracks):
    words = np.delete(tracks.hits, BEND, axis=2)
    assert (words == np.rint(words)).all()
    present = tracks.hits[..., MASK] == 0
    assert (present[:, :2].any(axis=1) + present[:, 2:5].sum(axis=1)).min() == 2


def test_straight_tracks_point_where_they_were_fired():
    tracks = with_hits(simulate(5000, pt_range=(3000, 7000)), ME2)
    _, phi, eta = tracks.truth.T
    hit = tracks.hits[:, ME2]
    theta_error = 8.5 + 0.285 * hit[:, THETA] - np.degrees(2 * np.arctan(np.exp(-np.abs(eta))))
    phi_error = (hit[:, PHI] / 60 - 22 + 15 - np.degrees(phi) + 30) % 60 - 30
    assert np.quantile(np.abs(theta_error), 0.9) < 0.4
    assert np.quantile(np.abs(phi_error), 0.9) < 0.15


def test_the_charges_are_mirror_images(tracks):
    tracks = with_hits(tracks, ME11, ME2)
    dphi = tracks.hits[:, ME2, PHI] - tracks.hits[:, ME11, PHI]
    stiff = tracks.pt_gev > 20
    slope, offset = np.polyfit(tracks.q_over_pt[stiff], dphi[stiff], 1)
    assert slope < 0
    assert abs(offset) < 0.2
    assert np.corrcoef(tracks.hits[:, ME11, BEND], dphi)[0, 1] > 0.9


def test_front_and_rear_chambers_agree_after_the_correction(tracks):
    tracks = with_hits(tracks, ME11, ME2)
    dphi = (tracks.hits[:, ME11, PHI] - tracks.hits[:, ME2, PHI]) / tracks.q_over_pt
    front = tracks.hits[:, ME11, FRONT] == 1
    assert front.mean() == pytest.approx(0.5, abs=0.01)
    assert np.median(dphi[front]) == pytest.approx(np.median(dphi[~front]), rel=0.03)


def test_roads_follow_from_the_hits(tracks):
    np.testing.assert_array_equal(roads(tracks.hits), tracks.road)
    assert np.corrcoef(tracks.road[:, 0], tracks.q_over_pt)[0, 1] > 0.85
    zone = np.digitize(np.abs(tracks.eta), [2.15, 1.98, 1.8, 1.7, 1.55])
    assert np.mean(tracks.road[:, 1] == zone) > 0.75


def test_bending_matches_the_real_sample_above_4_gev(tracks, reference, validation):
    cells = validation.compare(tracks, reference / "emtf" / "dphi_quantiles.csv")
    judged = [cell for cell in cells if cell.above_4_gev and cell.station in ("ME2", "ME3", "ME4")]
    assert len(judged) == 90
    assert max(abs(cell.median_error) for cell in judged) <= 0.1
    assert max(abs(cell.width_error) for cell in judged) <= 0.2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((0,), "0 tracks"),
        ((10**9,), "1,000,000,000 tracks"),
        ((10, -1), "seed"),
        ((10, 0, (50, 10)), "lower end first"),
        ((10, 0, (0, 10)), "pT range"),
        ((10, 0, (2, np.nan)), "pT range"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        simulate(*arguments)
