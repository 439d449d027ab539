import numpy as np
import pytest
from scipy.stats import binomtest

from hepnets.muons.judging.binned import bias_and_resolution, bin_of, binned_residuals, fraction


def test_values_outside_the_edges_go_to_a_spare_bin():
    values = np.array([0.5, 1, 1.5, 2, 4, np.nan])
    assert bin_of(values, np.array([1, 2, 4])).tolist() == [2, 0, 0, 1, 2, 2]


@pytest.mark.parametrize(("passed", "tracks"), [(0, 5), (7, 7), (90, 100)])
def test_a_fraction_has_wilsons_error(passed, tracks):
    low, high = binomtest(passed, tracks).proportion_ci(0.682689, method="wilson")
    assert fraction(passed, tracks) == pytest.approx((passed / tracks, (high - low) / 2), rel=1e-5)


def test_each_bin_has_its_own_quantiles():
    rng = np.random.default_rng(0)
    bins = rng.choice(4, 5000, p=[0.5, 0.4, 0.002, 0.098]).astype(np.uint8)
    residual = rng.normal(bins, 1 + bins)
    residual[::9] = np.nan
    found = binned_residuals(residual, bins, 3)
    for index in (0, 1):
        low, median, high = np.nanquantile(residual[bins == index], [0.158655, 0.5, 0.841345])
        assert found["bias"][index] == pytest.approx(median)
        assert found["resolution"][index] == pytest.approx((high - low) / 2)
    assert np.isnan(found["bias"][2])


@pytest.mark.parametrize("name", ["bias", "resolution"])
def test_errors_are_the_scatter_between_samples(name):
    samples = np.random.default_rng(0).lognormal(0, 0.4, (1500, 500))
    values, errors = np.transpose(
        [(one[name], one[f"{name}_error"]) for one in map(bias_and_resolution, samples)]
    )
    assert errors.mean() == pytest.approx(values.std(), rel=0.07)
