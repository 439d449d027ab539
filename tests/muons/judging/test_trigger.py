import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from hepnets.muons.judging.contrast import contrast
from hepnets.muons.judging.digest import Digest
from hepnets.muons.judging.metrics import calibrate, judge
from hepnets.muons.judging.trigger import (
    THRESHOLDS_GEV,
    cut_and_interval,
    replica_cuts,
    working_cut,
)
from hepnets.reporting.bootstrap import Bootstrap


def gun(tracks, seed=0):
    """True pT, and two models whose errors are mostly shared."""
    rng = np.random.default_rng(seed)
    true = 1 / rng.uniform(1 / 200, 1 / 2, tracks)
    good = true * rng.lognormal(0, 0.25, tracks)
    return true, good, good * rng.lognormal(0, 0.1, tracks)


def plain_rate(true, predicted):
    window = np.sort(predicted[(true >= 22) & (true < 24.5)])
    return np.average(predicted >= window[len(window) // 10], weights=true**-1.5)


@given(st.lists(st.integers(1, 30), min_size=10, max_size=60))
def test_the_cut_is_the_highest_that_nine_tenths_reach(tracks):
    predicted = np.array(tracks, float)
    cut = working_cut(predicted)
    assert 10 * (predicted >= cut).sum() >= 9 * len(predicted) > 10 * (predicted > cut).sum()


@pytest.mark.parametrize("tracks", [10, 49, 700, 3001])
def test_a_replicas_cut_is_that_of_its_tracks_written_out(tracks):
    predicted = np.random.default_rng(0).lognormal(3, 0.3, tracks).round(1)
    predicted[3::12] = np.nan
    bootstrap = Bootstrap.of(tracks)
    counts = bootstrap.draws[:, bootstrap.bucket].astype(int)
    expected = [working_cut(np.repeat(predicted, own)) for own in counts]
    np.testing.assert_array_equal(replica_cuts(predicted, bootstrap), expected)


def test_tracks_without_a_prediction_fail_the_cut():
    predicted = np.arange(20.0)
    cuts = []
    for unpredicted in (0, 1, 2, 3):
        predicted[20 - unpredicted :] = np.nan
        cuts.append(working_cut(predicted))
    np.testing.assert_array_equal(cuts, [2, 1, 0, np.nan])


def test_contrast_is_against_the_forest_and_the_first_model():
    true, good, worse = gun(80_000)
    result = contrast(true, {"net": good, "rescaled": 2 * good, "bdt": worse})
    versus_bdt, versus_net = result["net"]["versus_baseline"], result["bdt"]["versus_first"]
    assert (versus_bdt["model"], versus_net["model"]) == ("bdt", "net")
    expected = plain_rate(true, good) / plain_rate(true, worse)
    assert versus_bdt["rate_22_ratio"] == pytest.approx(expected, rel=0.003)
    assert versus_bdt["f1_20_difference"] == -versus_net["f1_20_difference"] > 0
    # At equal efficiency, a model's scale does not matter in any replica.
    rescaled = result["rescaled"]["versus_first"]
    assert (rescaled["rate_22_ratio"], rescaled["rate_22_ratio_error"]) == (1, 0)
    assert contrast(true, {"a": good, "b": worse})["b"]["versus_baseline"]["model"] == "a"


def test_the_paired_error_is_the_scatter_between_samples():
    ratios = [
        plain_rate(true, good) / plain_rate(true, worse)
        for true, good, worse in (gun(80_000, seed) for seed in range(200))
    ]
    errors = [
        contrast(true, {"net": good, "bdt": worse})["net"]["versus_baseline"]["rate_22_ratio_error"]
        for true, good, worse in (gun(80_000, seed) for seed in range(8))
    ]
    assert np.mean(errors) == pytest.approx(np.std(ratios), rel=0.25)


def test_the_interval_of_a_cut_is_its_scatter_between_samples():
    samples = np.random.default_rng(0).lognormal(3, 0.3, (1000, 400))
    cut, low, high = np.transpose([cut_and_interval(sample) for sample in samples])
    assert np.mean(high - low) / 2 == pytest.approx(cut.std(), rel=0.1)


@pytest.mark.parametrize("seed", range(5))
def test_cuts_are_the_best_that_never_fall(seed):
    """Against a linear program: the least quantile loss, under the constraint of their order."""
    rng = np.random.default_rng(seed)
    place = np.repeat(np.arange(13), rng.integers(10, 40, 13))
    true = np.array(THRESHOLDS_GEV, float)[place]
    predicted = true.clip(max=15) * rng.lognormal(0, 0.5, len(true))
    alone = [working_cut(predicted[place == one]) for one in range(13)]
    cuts = np.array(calibrate(true, predicted)["cut_gev"])
    assert min(np.diff(alone)) < 0 <= min(np.diff(cuts))

    tracks, order = np.eye(len(true)), -np.diff(np.eye(13), axis=0)
    best = linprog(
        np.repeat([0, 0.1, 0.9], [13, len(true), len(true)]),
        A_ub=np.pad(order, [(0, 0), (0, 2 * len(true))]),
        b_ub=np.zeros(12),
        A_eq=np.hstack([np.eye(13)[place], tracks, -tracks]),
        b_eq=predicted,
    )
    excess = predicted - cuts[place]
    assert np.maximum(0.1 * excess, -0.9 * excess).sum() == pytest.approx(best.fun)


def test_falling_cuts_of_a_saved_run_give_way_to_those_from_more_tracks():
    cuts = [3, 4, 6, 9, 10, 13, None, 18, 40, 25, 30, 33, 8]
    saved = {
        "threshold_gev": list(THRESHOLDS_GEV),
        "validation_tracks": [900, 800, 700, 600, 500, 400, 9, 200, 12, 90, 80, 70, 10],
        **dict.fromkeys(("cut_gev", "cut_low_gev", "cut_high_gev"), cuts),
    }
    true, predicted, _ = gun(20_000)
    flags = np.ones(len(true), np.uint8)
    points = judge(
        Digest(true, flags, true, true, 0 * true, flags, flags), {"pt": predicted}, saved
    )["working_points"]
    expected = [3, 4, 6, 9, 10, 13, np.nan, 18, 25, 25, 30, 33, 33]
    np.testing.assert_equal(points["cut_gev"], expected)
    assert max(np.diff(np.delete(points["rate"], 6))) <= 0
