"""Width, plateau, the deployed baseline and displaced muons, against direct counts."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from hepnets.core.files import strict_json
from hepnets.muons import task
from hepnets.muons.judging import deployed, displaced
from hepnets.muons.judging.digest import Digest
from hepnets.muons.judging.drawing import pooled
from hepnets.muons.judging.metrics import judge
from hepnets.muons.judging.report import sections

CUTS = deployed.NOMINAL_CUTS | {
    name: [0.75 * pt for pt in deployed.NOMINAL_CUTS["threshold_gev"]]
    for name in ("cut_gev", "cut_low_gev", "cut_high_gev")
}
CUTS["validation_tracks"] = [100] * len(CUTS["cut_gev"])


def sample(true, rng, trigger_blur=None):
    count = len(true)
    charge, endcap = rng.choice(np.int8([-1, 1]), (2, count))
    eta, phi = endcap * rng.uniform(1.2, 2.4, count), rng.uniform(-np.pi, np.pi, count)
    mode = rng.choice(np.uint8([7, 14, 15]), count)
    tracks = Digest(true, charge, eta, phi, np.zeros(count), mode, mode)
    if trigger_blur is None:
        return tracks
    trigger = np.rint(2 * 1.46 * true * rng.lognormal(0, trigger_blur, count)) / 2
    wrong = np.where(np.arange(count) % 10, 1, -1)
    return replace(tracks, trigger_pt_gev=trigger, trigger_charge=charge * wrong)


def triggered(rng):
    """A thousand muons, mostly hard."""
    return sample(np.append(rng.uniform(1, 20, 200), rng.uniform(20, 60, 800)), rng, 0.5)


def half_width(ratios):
    return np.diff(np.quantile(ratios, stats.norm.cdf([-1, 1])))[0] / 2


def test_figures_beside_the_deployed_trigger():
    tracks = triggered(rng := np.random.default_rng(0))
    true, trigger = tracks.pt_gev, tracks.trigger_pt_gev
    predicted = 0.9 * true * rng.lognormal(0, 0.3, len(true))
    metrics = judge(tracks, {"pt": predicted}, CUTS)
    theirs, versus = metrics["deployed"], metrics["versus_deployed"]

    hard, soft, middle = true >= 25, true < 15, (true >= 25) & (true < 50)
    scale = np.median((trigger / true)[middle])
    assert theirs["scale"] == pytest.approx(scale) and scale == pytest.approx(1.46, abs=0.1)
    assert theirs["width"] == pytest.approx(half_width((trigger / true)[middle]) / scale, rel=1e-4)
    assert metrics["width"] == pytest.approx(half_width((predicted / true)[middle]), rel=1e-4)
    assert versus["width_ratio"] == metrics["width"] / theirs["width"]
    assert theirs["plateau_efficiency"] == np.mean(trigger[hard] >= 22)
    assert theirs["soft_passing"] == np.mean(trigger[soft] >= 22)
    assert theirs["wrong_charge"] == 0.1
    assert metrics["plateau_efficiency"] == np.mean(predicted[hard] >= 16.5)
    assert np.mean(predicted[hard] >= versus["cut_gev"]) == theirs["plateau_efficiency"]
    assert versus["soft_passing"] == np.mean(predicted[soft] >= versus["cut_gev"])

    # Neither a rate from a few soft tracks, nor the study's F1 on another spectrum.
    assert "tracks from 2 to 5 GeV, of 100 needed" in metrics["no_rate"]
    stored = strict_json(metrics)
    assert not any("F1" in title or "rate" in title for title in task.headline(stored))
    assert f"scale of {scale:.2f}" in task.conditions(stored)["The deployed trigger"]
    titles = [section.title for section in sections({"net": metrics})]
    assert titles[:3] == ["Against the deployed trigger", "Trigger", "Hard muons"]
    assert "The study's curves" not in titles


def test_the_error_of_the_width_ratio_is_its_scatter():
    rng, ratios, errors = np.random.default_rng(0), [], []
    for _ in range(60):
        true = rng.uniform(25, 50, 500)
        shared, own = rng.normal(0, 0.3, (2, len(true)))
        predicted, trigger = true * np.exp(shared), 1.5 * true * np.exp(shared + 0.5 * own)
        theirs = half_width(trigger / true) / np.median(trigger / true)
        ratios.append(half_width(predicted / true) / theirs)
        if len(errors) < 4:
            errors.append(deployed.versus(true, predicted, trigger)["width_ratio_error"])
    assert np.mean(errors) == pytest.approx(np.std(ratios), rel=0.25)


def test_a_misalignment_shows_by_charge_endcap_and_phi():
    rng = np.random.default_rng(0)
    tracks = sample(rng.uniform(25, 50, 6000), rng)
    is_shifted = (tracks.eta > 0) & (tracks.phi > 0)
    q_over_pt = tracks.charge / tracks.pt_gev + 0.025 * is_shifted + rng.normal(0, 0.004, 6000)
    columns = {"pt": 1 / np.abs(q_over_pt), "charge": np.sign(q_over_pt)}
    metrics = judge(tracks, columns, CUTS)

    passed = columns["pt"] >= 16.5
    sides = [(tracks.eta * end > 0) & (tracks.charge == q) for end in (-1, 1) for q in (-1, 1)]
    groups = {
        "by_side": sides,
        "by_endcap": [tracks.eta < 0, tracks.eta > 0],
        "by_charge": [tracks.charge < 0, tracks.charge > 0],
        "by_phi": [np.degrees(tracks.phi) // 30 == step for step in range(-6, 6)],
    }
    for name, rows in groups.items():
        assert metrics["plateau"][name]["efficiency"] == [passed[one].mean() for one in rows], name
    assert metrics["plateau"]["by_mode"]["efficiency"][14] == passed[tracks.mode == 14].mean()
    assert metrics["plateau"]["by_side"]["efficiency"][3] < 0.95
    offsets = metrics["curvature_offset"]
    np.testing.assert_allclose(offsets["plus"]["bias"], [0, 0, 0, 25, 25, 25], atol=1)
    np.testing.assert_allclose(offsets["minus"]["bias"], 0, atol=1)


def test_thin_bins_are_joined_and_lose_no_track():
    bins = {"edges": [0, 1, 2, 3, 4, 5, 6], "a_tracks": [0, 4, 6, 20, 10, 2]}
    ends, (values, _) = pooled(bins | {"a": [None, 1, 0.5, 0.1, 0.5, 0.5]}, "a", least=10)
    assert ends.T.tolist() == [[1, 3], [3, 4], [4, 6]]
    assert values.tolist() == [0.7, 0.1, 0.5]


def test_displaced_muons_at_a_fixed_prompt_rate():
    rng, count = np.random.default_rng(0), 40_000
    tracks = sample(1 / rng.uniform(0.005, 0.5, count), rng)
    dxy = rng.uniform(-120, 120, count) * (np.arange(count) % 2)
    columns = {"pt": tracks.pt_gev / (1 + np.abs(dxy) / 20), "dxy": dxy + rng.normal(0, 7, count)}
    assert not displaced.figures(tracks, columns)
    metrics = judge(replace(tracks, dxy_cm=dxy), columns, CUTS)
    found = metrics["displaced"]
    assert found["cut_gev"] == pytest.approx(2 * displaced.PROMPT_RATE**-0.4, rel=0.02)
    quoted = (tracks.pt_gev >= 25) & (np.abs(dxy) >= 25) & (np.abs(dxy) < 100)
    assert found["efficiency"] == np.mean(columns["pt"][quoted] > found["cut_gev"])
    assert found["resolution"] == pytest.approx(7, abs=3 * found["resolution_error"])
    assert "dxy resolution (cm)" in task.headline(metrics)

    metrics = judge(replace(tracks, dxy_cm=np.full(count, 30)), columns, CUTS)
    assert "n/a (the prompt sample has no tracks)" in task.headline(metrics).values()
