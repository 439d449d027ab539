import numpy as np
import pytest
from scipy.spatial.distance import jensenshannon

from hepnets.jets.metrics import Digest, headline, measure
from hepnets.jets.metrics.sculpting import sculpting
from hepnets.reporting.bootstrap import Bootstrap

pytestmark = pytest.mark.filterwarnings("error")


def of(scores, masses, weights=None):
    return sculpting(scores, {"m": masses}, Bootstrap.of(len(scores), None, weights))["m"]


@pytest.mark.parametrize("percent", [20, 1])
def test_the_divergence_matches_scipy(percent):
    random = np.random.default_rng(0)
    masses, weights = random.exponential(50, 20_000), random.uniform(0.2, 2, 20_000)
    scores = masses + random.normal(0, 150, len(masses))
    weighted = {"weights": weights, "method": "inverted_cdf"}
    edges = np.r_[0, np.quantile(masses, np.arange(1, 20) / 20, **weighted), np.inf]
    passes = scores >= np.quantile(scores, 1 - percent / 100, **weighted)
    shapes = [np.histogram(masses[s], edges, weights=weights[s])[0] for s in (passes, ~passes)]
    expected = jensenshannon(*shapes, base=2) ** 2
    assert of(scores, masses, weights)[f"jsd_{percent}"] == pytest.approx(expected)


@pytest.mark.parametrize("weighted", [False, True])
def test_the_floor_is_what_independent_cuts_give(weighted):
    random = np.random.default_rng(0)
    masses = random.exponential(50, 5000)
    weights = random.exponential(1, 5000) if weighted else None
    found = [of(random.random(5000), masses, weights) for _ in range(25)]
    for name in ("jsd_20", "jsd_1"):
        values = [one[name] for one in found]
        assert found[0][f"{name}_floor"] == pytest.approx(np.mean(values), rel=0.15)
        assert found[0][f"{name}_floor_error"] == pytest.approx(np.std(values), rel=0.35)


def test_a_rare_value_beside_a_common_one_is_seen():
    random = np.random.default_rng(0)
    flags = (np.arange(5000) < 100).astype(np.float32)
    assert of(flags + random.random(5000), flags)["jsd_1"] > 0.9


def test_too_few_jets_or_ties_give_no_figure():
    random = np.random.default_rng(0)
    found = of(random.random(999), random.random(999))
    assert np.isfinite(found["jsd_20"])
    assert np.isnan(found["jsd_1"])
    assert np.isnan(of(np.full(999, 0.5), random.random(999))["jsd_20"])


def test_only_the_background_counts_and_the_worst_signal_is_printed():
    random = np.random.default_rng(0)
    labels, masses = random.integers(0, 3, 9000, np.uint8), random.random(9000)
    flat = np.where(labels == 0, random.random(9000), masses)
    columns = {"score_0": np.ones(9000), "score_1": flat, "score_2": masses}
    metrics = measure(Digest(("QCD", "W", "top"), labels, {}, spectators={"m": masses}), columns)
    of_w, of_top = (metrics["classes"][name]["sculpting"]["m"] for name in ("W", "top"))
    assert of_w["jsd_20"] < 2 * of_w["jsd_20_floor"]
    assert of_top["jsd_20"] > 0.99
    assert headline(metrics)["JSD in m at 20% mistag"].endswith("for top")
