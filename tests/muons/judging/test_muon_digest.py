import numpy as np

from hepnets.muons import simulate
from hepnets.muons.judging.digest import Digest
from hepnets.muons.judging.metrics import calibrate, judge


def test_digests_of_blocks_are_judged_like_the_tracks():
    tracks = simulate(3000)
    digest = Digest.concatenate([Digest.of(tracks[:1000]), Digest.of(tracks[1000:])])
    blur = np.random.default_rng(0).lognormal(0, 0.2, len(tracks))
    charge = np.sign(tracks.q_over_pt) * np.where(np.arange(len(tracks)) < 300, -1, 1)
    columns = {"pt": tracks.pt_gev * blur, "charge": charge}
    calibration = calibrate(digest.pt_gev, columns["pt"])
    metrics = judge(digest, columns, calibration)
    np.testing.assert_equal(metrics, judge(tracks, columns, calibration))
    assert (metrics["tracks"], metrics["wrong_charge"]) == (3000, 0.1)
