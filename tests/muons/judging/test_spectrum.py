"""Rates from samples of any spectrum, against the integral that they estimate."""

import numpy as np
import pytest
from scipy import integrate, stats

from hepnets.core.files import read_json, write_json
from hepnets.muons import simulate
from hepnets.muons.firmware.ports import MuonPorts
from hepnets.muons.judging import report, summary
from hepnets.muons.judging.contrast import contrast
from hepnets.muons.judging.digest import Digest
from hepnets.muons.judging.metrics import calibrate, judge
from hepnets.muons.judging.spectrum import Spectrum
from hepnets.reporting.bootstrap import Bootstrap
from hepnets.reporting.content import Plot

WILD_SHARE, WILD_GEV = 0.001, 90
GUNS = {
    "flat in 1/pT": lambda rng, n: 1 / rng.uniform(1 / 7000, 1 / 2, n),
    "flat in log pT": lambda rng, n: np.exp(rng.uniform(np.log(2), np.log(1000), n)),
    "flat in pT, from 1 GeV": lambda rng, n: rng.uniform(1, 110, n),
    "a mixture": lambda rng, n: np.concatenate(
        [1 / rng.uniform(1 / 9, 1 / 2, n // 2), rng.uniform(5, 150, n // 2), np.full(n // 9, 20)]
    ),
}


def measured(true, rng, blur=0.25):
    """A model with a Gaussian core in log pT, and a few wild values."""
    core = true * rng.lognormal(0, blur, len(true))
    return np.where(rng.random(len(true)) < WILD_SHARE, WILD_GEV, core)


def exact_rate(cut, blur=0.25):
    def passing(pt):
        core = stats.norm.cdf(np.log(pt / cut) / blur)
        return 2.5 / 2 * (pt / 2) ** -3.5 * ((1 - WILD_SHARE) * core + WILD_SHARE)

    return integrate.quad(passing, 2, 5000, points=[cut / 2, cut, 2 * cut, 10 * cut])[0]


def exact_cut(blur):
    return 23.2 * np.exp(-1.2816 * np.hypot(blur, 0.031))


def digest(true):
    flags = np.ones(len(true), np.uint8)
    return Digest(true.astype("f"), flags, true, true, 0 * true, flags, flags)


def judged(true, predicted, calibration):
    return judge(digest(true), {"pt": predicted}, calibration)


@pytest.fixture(scope="module")
def calibration():
    """Of cuts without errors of their own."""
    rng = np.random.default_rng(0)
    true = rng.uniform(2, 60, 20_000)
    found = calibrate(true, measured(true, rng))
    return found | dict.fromkeys(("cut_low_gev", "cut_high_gev"), found["cut_gev"])


@pytest.mark.parametrize("gun", GUNS)
def test_every_gun_gives_the_rates_of_real_muons(gun, calibration):
    rng = np.random.default_rng(1)
    true = GUNS[gun](rng, 300_000)
    models = {"net": measured(true, rng), "bdt": measured(true, rng, 0.35)}
    metrics = judged(true, models["net"], calibration)
    points = metrics["working_points"]
    for cut, rate, error in zip(*map(points.get, ("cut_gev", "rate", "rate_error")), strict=True):
        assert abs(rate - exact_rate(cut)) < 3 * error
    assert metrics["rate_22_error"] < 0.1 * metrics["rate_22"] and metrics["no_rate"] is None

    sharp, blunt = (exact_rate(exact_cut(blur), blur) for blur in (0.25, 0.35))
    versus = contrast(true, models)["net"]["versus_baseline"]
    assert abs(versus["rate_22_ratio"] - sharp / blunt) < 3 * versus["rate_22_ratio_error"] < 0.2
    quality = MuonPorts([]).quality(digest(true), {"pt": models["net"]})
    assert quality == pytest.approx(1000 * sharp, rel=0.15)


@pytest.mark.parametrize("gun", list(GUNS)[:3])
def test_the_error_is_the_scatter_between_samples(gun):
    rng, cuts, found = np.random.default_rng(0), np.array([3.0, 8.0]), []
    bootstrap = Bootstrap.of(30_000)
    for _ in range(60):
        true = GUNS[gun](rng, 30_000)
        found.append(Spectrum.of(true, bootstrap).rates(measured(true, rng), cuts, 22))
    found = np.array(found)
    errors, scatter = found[:, 1:].std(axis=1).mean(axis=0), found[:, 0].std(axis=0)
    # Where soft tracks are few, the error also allows for a tail that they could not show.
    assert (errors > 0.8 * scatter).all() and (errors < 1.5 * scatter).all()


def test_too_few_soft_tracks_to_show_the_tail_make_a_large_error():
    rng = np.random.default_rng(0)
    true = rng.uniform(2, 1000, 60_000)
    predicted = true * rng.lognormal(0, 0.25, len(true))  # as if none of the few had been wild
    rate = Spectrum.of(true, Bootstrap.of(len(true))).rates(predicted, np.array([35.0]), 22)[:, 0]
    assert abs(rate[0] - exact_rate(35)) < rate[1:].std()


def test_the_simulator_s_gun_needs_weights_of_pt_to_the_minus_1_5(calibration):
    """But for the 2% that its softest muons lose in the steel."""
    true = simulate(30_000).pt_gev
    predicted = measured(true, np.random.default_rng(0))
    points = judged(true, predicted, calibration)["working_points"]
    plain = [np.average(predicted >= cut, weights=true**-1.5) for cut in points["cut_gev"]]
    assert points["rate"] == pytest.approx(plain, rel=0.05)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("ranges", "lack", "last_with_rate"),
    [
        ([(2.5, 200)], "between 2 and 2.5 GeV", 0),
        ([(20, 200)], "between 2 and 20 GeV", 0),
        ([(50, 50)], "between 2 and 50 GeV", 0),
        ([(pt, pt) for pt in (2, 3, 5, 10, 23, 50, 100)], "between 2 and 3 GeV", 0),
        ([(1, 1.5)], "above 2 GeV", 0),
        ([(2, 9)], "above 9 GeV", 4),
        ([(2, 15), (20, 200)], "between 15 and 20 GeV", 7),
    ],
)
def test_a_sample_without_the_muons_that_make_a_rate_has_none(
    calibration, tmp_path, ranges, lack, last_with_rate
):
    rng = np.random.default_rng(0)
    true = np.concatenate([1 / rng.uniform(1 / high, 1 / low, 8000) for low, high in ranges])
    predicted, why = measured(true, rng), f"no tracks with true pT {lack}"
    write_json(tmp_path / "metrics.json", judged(true, predicted, calibration))
    metrics = read_json(tmp_path / "metrics.json")
    points = metrics["working_points"]
    has_rate = [threshold <= last_with_rate for threshold in points["threshold_gev"]]
    assert [rate is not None for rate in points["rate"]] == has_rate
    assert (metrics["rate_22"], metrics["rate_22_error"], metrics["no_rate"]) == (None, None, why)
    assert summary.headline(metrics)["22 GeV rate (‰)"] == f"n/a ({why})"
    assert np.isnan(MuonPorts([]).quality(digest(true), {"pt": predicted}))

    metrics |= contrast(true, {"net": predicted, "bdt": true})["net"]
    assert np.isnan(metrics["versus_baseline"]["rate_22_ratio"])
    assert f"n/a ({why})" in summary.headline(metrics).values()
    section = report._trigger({"net": metrics})
    assert why in section.text
    for axes in (item.figure.axes[0] for item in section.items if isinstance(item, Plot)):
        x, y = np.vstack([ln.get_xydata() for ln in axes.lines if ln.get_color() != "grey"]).T
        assert (np.isfinite(y) & (x < axes.get_xlim()[1])).any()
