from types import SimpleNamespace

import numpy as np
import pytest

from hepnets import InputError
from hepnets.core.files import read_json, write_json
from hepnets.muons import simulate, task, write
from hepnets.reporting.content import Plot
from hepnets.reporting.page import write_page
from hepnets.training.protocols import Outcome

ME11_AND_ME2 = 0b00101


def smeared(tracks, blind_to=None):
    """A model that is 20% off in log pT and knows it, and gets one charge in ten wrong."""
    rng = np.random.default_rng(len(tracks))
    pt = tracks.pt_gev * rng.lognormal(0, 0.2, len(tracks))
    charge = np.sign(tracks.q_over_pt) * rng.choice([1, -1], len(tracks), p=[0.9, 0.1])
    columns = {"pt": pt, "pt_low": pt / np.e**0.2, "pt_high": pt * np.e**0.2, "charge": charge}
    blind = tracks.combination == blind_to
    return {name: np.where(blind, np.nan, column) for name, column in columns.items()}


def outcome(tracks, validation, blind_to=None):
    predictor = SimpleNamespace(predict=lambda data: smeared(data, blind_to))
    calibration, columns = (
        task.calibrate(predictor, validation, predictor.predict(validation)),
        predictor.predict(tracks),
    )
    return Outcome(predictor, calibration, columns, task.judge(tracks, columns, calibration))


@pytest.fixture(scope="module")
def tracks():
    return simulate(60_000, pt_range=(10, 7000))


def test_figures_of_a_known_model(tracks):
    metrics = outcome(tracks[:25_000], tracks[25_000:]).metrics
    expected = {"bias": 0, "resolution": np.sinh(0.2), "wrong_charge": 0.1, "coverage_68": 0.6827}
    for name, value in (expected | {"efficiency_22": 0.9}).items():
        assert abs(metrics[name] - value) < 3.5 * metrics[f"{name}_error"] < 0.04, name
    points = metrics["working_points"]
    cut = points["cut_gev"][points["threshold_gev"].index(22)]
    assert cut == pytest.approx(23.2 * np.exp(-1.28 * 0.2), rel=0.02)
    turn_on = np.array(metrics["turn_on"]["efficiency_22"])
    assert turn_on[metrics["turn_on"]["edges"].index(22)] == pytest.approx(0.89, abs=0.03)
    assert np.nanmin(turn_on) < 0.02 < 0.99 < turn_on[-1]


def test_unpredicted_tracks_are_counted_and_cost_f1(tracks):
    whole, partial = outcome(tracks, tracks), outcome(tracks, tracks, blind_to=ME11_AND_ME2)
    blind = int((tracks.combination == ME11_AND_ME2).sum())
    assert (whole.metrics["unpredicted"], partial.metrics["unpredicted"]) == (0, blind)
    assert partial.metrics["f1_20"] < whole.metrics["f1_20"] - 0.003
    assert partial.metrics["coverage_68"] == pytest.approx(whole.metrics["coverage_68"], abs=0.002)
    assert task.headline(partial.metrics)["no prediction"] == f"{blind:,} of 60,000 tracks"
    (table,) = task.sections(tracks, {"net": partial})[0].items
    assert table.rows[0][:3] == ["net", "ME1/1 ME2", f"{blind:,}"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("count", "pt_range", "blind_to"),
    [(1, (2, 7000), None), (300, (2, 7000), None), (300, (50, 50), None), (300, (2, 9), 0b11101)],
)
def test_small_and_narrow_samples_have_a_report_without_empty_plots(
    tmp_path, count, pt_range, blind_to
):
    tracks = simulate(count, pt_range=pt_range, complete=blind_to is not None)
    result = outcome(tracks, tracks, blind_to)
    write_json(tmp_path / "calibration.json", result.calibration)
    metrics = task.judge(tracks, result.columns, read_json(tmp_path / "calibration.json"))
    assert "validation tracks at the threshold" in task.headline(metrics)["22 GeV rate (‰)"]
    items = [item for section in task.sections(tracks, {"net": result}) for item in section.items]
    for axes in (item.figure.axes[0] for item in items if isinstance(item, Plot)):
        curves = [line.get_xydata() for line in axes.lines if line.get_color() != "grey"]
        assert any(np.isfinite(curve).all(axis=1).any() for curve in curves), axes.get_ylabel()


@pytest.mark.drawn
def test_a_comparison_overlays_its_models(tracks, tmp_path):
    outcomes = {"$net<": outcome(tracks, tracks), "bdt": outcome(tracks, tracks, ME11_AND_ME2)}
    for model, paired in task.contrast(tracks, outcomes).items():
        outcomes[model].metrics.update(paired)
    assert "22 GeV rate / bdt, equal efficiency" in task.headline(outcomes["$net<"].metrics)
    write_page(tmp_path / "report.html", "Muons", task.sections(tracks, outcomes))
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.count("<img") == 19  # a gun from 10 GeV gives no rates
    assert "Against bdt" in page
    assert "Against $net&lt;" in page


def test_reading_options(tracks, tmp_path):
    write(tracks[:5], path := tmp_path / "tracks.csv")
    data = task.stream([path], labelled=True, reading={"keep": ["index"]}, trained_with={})
    assert data.load().kept["index"].tolist() == [0, 1, 2, 3, 4]
    with pytest.raises(InputError, match="unknown option for muon files 'tree'"):
        task.stream([path], labelled=True, reading={"tree": "Events"}, trained_with={})
