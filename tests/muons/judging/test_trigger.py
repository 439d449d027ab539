import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hepnets.muons.judging.contrast import contrast
from hepnets.muons.judging.trigger import (
    cut_and_interval,
    rates,
    replica_cuts,
    with_rate_weights,
    working_cut,
)
from hepnets.training.bootstrap import Bootstrap


def gun(tracks, seed=0):
    """True pT, and two models whose errors are mostly shared."""
    rng = np.random.default_rng(seed)
    true = 1 / rng.uniform(1 / 200, 1 / 8, tracks)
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


def test_rates_are_weighted_fractions():
    true, predicted, _ = gun(3000)
    predicted[::7] = np.nan
    cuts = np.array([30, np.nan, predicted[1], 10, 30])
    found = rates(predicted, cuts, with_rate_weights(Bootstrap.of(3000), true))[0]
    expected = [np.average(predicted >= cut, weights=true**-1.5) for cut in cuts]
    np.testing.assert_allclose(found, np.where(np.isnan(cuts), np.nan, expected))


def test_contrast_is_against_the_forest_and_the_first_model():
    true, good, worse = gun(20_000)
    result = contrast(true, {"net": good, "rescaled": 2 * good, "bdt": worse})
    versus_bdt, versus_net = result["net"]["versus_baseline"], result["bdt"]["versus_first"]
    assert (versus_bdt["model"], versus_net["model"]) == ("bdt", "net")
    expected = plain_rate(true, good) / plain_rate(true, worse)
    assert versus_bdt["rate_22_ratio"] == pytest.approx(expected)
    assert versus_bdt["f1_20_difference"] == -versus_net["f1_20_difference"] > 0
    # At equal efficiency, a model's scale does not matter in any replica.
    rescaled = result["rescaled"]["versus_first"]
    assert (rescaled["rate_22_ratio"], rescaled["rate_22_ratio_error"]) == (1, 0)
    assert contrast(true, {"a": good, "b": worse})["b"]["versus_baseline"]["model"] == "a"


def test_the_paired_error_is_the_scatter_between_samples():
    ratios = [
        plain_rate(true, good) / plain_rate(true, worse)
        for true, good, worse in (gun(20_000, seed) for seed in range(200))
    ]
    errors = [
        contrast(true, {"net": good, "bdt": worse})["net"]["versus_baseline"]["rate_22_ratio_error"]
        for true, good, worse in (gun(20_000, seed) for seed in range(8))
    ]
    assert np.mean(errors) == pytest.approx(np.std(ratios), rel=0.25)


def test_the_interval_of_a_cut_is_its_scatter_between_samples():
    samples = np.random.default_rng(0).lognormal(3, 0.3, (1000, 400))
    cut, low, high = np.transpose([cut_and_interval(sample) for sample in samples])
    assert np.mean(high - low) / 2 == pytest.approx(cut.std(), rel=0.1)
