import numpy as np
import pytest

from hepnets.muons import simulate
from hepnets.muons.judging.digest import Digest
from hepnets.muons.judging.metrics import calibrate, judge
from hepnets.muons.tracks import CSC_SLOTS, MASK


def test_digests_of_blocks_keep_each_tracks_truth_beside_its_prediction():
    tracks = simulate(3000)
    digest = Digest.concatenate([Digest.of(tracks[:1000]), Digest.of(tracks[1000:])])
    q_over_pt, _, eta = tracks.truth.T
    residual = np.random.default_rng(0).normal(0.2 * np.abs(eta), 0.1)
    charge = np.sign(q_over_pt) * np.where(np.arange(len(tracks)) < 300, -1, 1)
    columns = {"pt": (1 + residual) / np.abs(q_over_pt), "charge": charge}
    metrics = judge(digest, columns, calibrate(tracks.pt_gev, columns["pt"]))

    assert (metrics["tracks"], metrics["wrong_charge"]) == (3000, 0.1)
    assert metrics["bias"] == pytest.approx(np.median(residual), rel=1e-4)
    by_eta, by_stations = metrics["by_eta"], metrics["by_combination"]
    assert by_eta["tracks"] == np.histogram(np.abs(eta), by_eta["edges"])[0].tolist()
    low, high = by_eta["edges"][2:4]
    inside = (low <= np.abs(eta)) & (np.abs(eta) < high)
    assert by_eta["bias"][2] == pytest.approx(np.median(residual[inside]), rel=1e-4)
    stations = np.array([" ".join(np.array(CSC_SLOTS)[m == 0]) for m in tracks.hits[:, :5, MASK]])
    names, counts = np.unique(stations, return_counts=True)
    assert dict(zip(by_stations["stations"], by_stations["tracks"], strict=True)) == dict(
        zip(names, counts, strict=True)
    )
    commonest = residual[stations == by_stations["stations"][0]]
    assert by_stations["bias"][0] == pytest.approx(np.median(commonest), rel=1e-4)
