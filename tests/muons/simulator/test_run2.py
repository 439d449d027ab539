import hashlib

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hepnets import InputError
from hepnets.muons import read, simulate, simulate_to_file
from hepnets.muons.simulator.transport import crossings
from hepnets.muons.tracks import BEND, FRONT, MASK, PHI, RING, STATION_SLOTS, THETA

HARD = simulate(20_000, seed=1, pt_range=(30, 60), detector="run2")


def global_degrees(tracks, slot):
    return tracks.hits[:, slot, PHI] / 60 - 22 + 15 + 60 * (tracks.sector.astype(int) - 1)


def test_the_ideal_detector_gives_the_tracks_that_it_always_has():
    tracks = simulate(20, seed=3)
    assert hashlib.sha256(tracks.hits.tobytes()).hexdigest()[:12] == "c9a16d957f1a"
    assert tracks.words == "study" and not tracks.optional


def test_the_words_are_the_trigger_s():
    hits, present = HARD.hits, HARD.hits[..., MASK] == 0
    assert HARD.words == "trigger" and (hits == np.rint(hits)).all()
    assert np.unique(hits[:, :5, BEND]).tolist() == list(range(-4, 5))
    assert not (hits[:, 5:9, [PHI, THETA]] % 4).any() and not hits[:, 5:, BEND].any()
    in_stations = np.stack([present[:, slots].sum(axis=1) for slots in STATION_SLOTS])
    assert in_stations.max() == 1 and in_stations.sum(axis=0).min() == 2
    assert 0.08 < present[:, 5:9].any(axis=1).mean() < 0.18 and not present[:, 9:].any()
    assert_array_equal(HARD.endcap, np.sign(HARD.eta))


@pytest.mark.parametrize(("slot", "even_is_front"), [(0, 1), (1, 1), (2, 1), (3, 0), (4, 0)])
def test_sector_and_front_follow_the_real_chambers(slot, even_is_front):
    tracks = HARD[HARD.hits[:, slot, MASK] == 0]
    degrees, ring = global_degrees(tracks, slot), tracks.hits[:, slot, RING]
    assert np.median(np.abs((degrees - np.degrees(tracks.truth[:, 1]) + 180) % 360 - 180)) < 3
    chamber = (degrees + 5) // np.where((slot > 1) & (ring == 1), 20, 10) + 1
    assert np.mean(tracks.hits[:, slot, FRONT] == ((chamber % 2 == 0) == even_is_front)) > 0.96


def test_the_recorded_misalignment_is_what_the_hits_have():
    tracks = HARD[(HARD.hits[:, [0, 2], MASK] == 0).all(axis=1)]
    d_phi = tracks.hits[:, 2, PHI] - tracks.hits[:, 0, PHI]
    shift = tracks.misalignment[:, 1] - tracks.misalignment[:, 0]
    slope, _ = np.polyfit(shift, d_phi.clip(-60, 60), 1)
    assert slope == pytest.approx(1, abs=0.08) and 6 < shift.std() < 7.5


def test_soft_muons_come_by_default_and_bend_as_their_charge_says():
    tracks = simulate(5000, detector="run2")
    assert 0.1 < np.mean(tracks.pt_gev < 2) < 0.3
    assert np.corrcoef(tracks.hits[:, 0, BEND], tracks.q_over_pt)[0, 1] < -0.6


@pytest.mark.parametrize("name", ["tracks.npz", "tracks.parquet"])
def test_a_file_keeps_all_of_a_track(name, tmp_path):
    options = {"detector": "run2", "dxy_range": (10, 50)}
    simulate_to_file(tmp_path / name, 500, 4, **options)
    written, expected = read(tmp_path / name), simulate(500, 4, **options)
    assert written.words == "trigger"
    assert_array_equal(written.hits, expected.hits)
    for field, column in expected.optional.items():
        assert_array_equal(getattr(written, field), column)
    size = np.abs(written.dxy_cm)
    assert 10 <= size.min() < size.max() <= 50 and 0.4 < np.mean(written.dxy_cm > 0) < 0.6


def test_a_displaced_muon_s_helix_misses_the_beam_by_dxy(monkeypatch):
    monkeypatch.setattr("hepnets.muons.simulator.transport._VERTEX_SPREAD_M", 0.0)
    q_over_pt, dxy_m = np.float32([0.3, -0.3, 0.05, -0.1]), np.float32([0.5, 0.5, -0.9, 0.2])
    phi, eta, rng = np.float32([0, 1, 2, -2]), np.full(4, 1.6, np.float32), np.random.default_rng(0)
    (at,) = crossings(q_over_pt, phi, eta, [0.2], rng, dxy_m=dxy_m)
    place = at.r_m * np.exp(1j * np.radians(at.phi_degrees))
    heading = place * (at.r_per_m / at.r_m + 1j * np.radians(at.phi_degrees_per_m))
    radius = 1 / (0.299792 * 3.89 * q_over_pt)
    centre = place - 1j * radius * heading / np.abs(heading)
    assert_allclose(centre, 1j * np.exp(1j * phi) * (dxy_m - radius), rtol=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"detector": "run-2"}, "did you mean 'run2'"),
        ({"dxy_range": (50, 10)}, "dxy range is 50 to 10 cm"),
        ({"dxy_range": (0, 500)}, "from -150 to 150 cm"),
        ({"detector": "run2", "complete": True}, "complete tracks are the study's"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        simulate(10, **options)


def test_it_resembles_the_collision_muons(reference, validation):
    for row in validation.collision_rows(reference / "emtf" / "collision_summary.json", 4000):
        if row.muons >= 100:
            assert_allclose(row.simulated, row.real, atol=0.06 if "step" in row.name else 4.1)
