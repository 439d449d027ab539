import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax

from hepnets.core.files import strict_json
from hepnets.jets.metrics import Digest, calibrate, headline, measure
from hepnets.jets.metrics.summary import conditions

pytestmark = pytest.mark.filterwarnings("error")


def binary(scores):
    return {"score_0": 1 - scores, "score_1": scores}


def two_classes(seed, count, weighted=False, decimals=15):
    random = np.random.default_rng(seed)
    labels = (np.arange(count) % 2).astype(np.uint8)
    scores = expit(random.normal(1.5 * labels - 1.5)).round(decimals)
    weights = random.uniform(0.2, 2, count) if weighted else None
    return Digest(("qcd", "top"), labels, {}, weights), scores


def rate(jets, passes, label):
    return np.average(passes[jets.labels == label], weights=jets.weights[jets.labels == label])


@given(seed=st.integers(0, 999), weighted=st.booleans(), decimals=st.sampled_from([2, 3, 15]))
def test_a_cut_is_the_best_that_keeps_its_promise(seed, weighted, decimals):
    jets, scores = two_classes(seed, 4000, weighted, decimals)
    cuts = strict_json(calibrate(jets, binary(scores)))
    for key, promised in (("cuts_mistag_10", 0.1), ("cuts_mistag_1", 0.01)):
        looser = scores[scores < cuts[key][1]].max()
        assert rate(jets, scores >= cuts[key][1], 0) <= promised < rate(jets, scores >= looser, 0)
        assert cuts[key][1] not in scores  # so that > and ≥ agree
    tighter = scores[scores >= cuts["cuts_30"][1]].min()
    assert rate(jets, scores > tighter, 1) < 0.3 <= rate(jets, scores >= cuts["cuts_30"][1], 1)


def test_the_printed_cut_gives_the_printed_rates_on_other_jets():
    validation, known = two_classes(0, 30_000, True)
    jets, scores = two_classes(1, 30_000, True)
    metrics = measure(jets, binary(scores), calibration=calibrate(validation, binary(known)))
    for name, percent in (("mistag_10", "10%"), ("mistag_0.1", "0.1%")):
        column, cut = headline(metrics)[f"top at {percent} mistag"].split(":")[0].split(" ≥ ")
        point, passes = metrics["working_points"][name], binary(scores)[column] >= float(cut)
        assert point["cut"] == float(cut)
        assert point["efficiency"] == pytest.approx(rate(jets, passes, 1))
        assert point["mistag"] == pytest.approx(rate(jets, passes, 0))
        w = jets.weights[jets.labels == 0]
        binomial = np.linalg.norm(w * (passes[jets.labels == 0] - point["mistag"])) / w.sum()
        assert point["mistag_error"] == pytest.approx(binomial, rel=0.15)


def test_a_negative_weight_cancels_a_jet():
    jets, scores = two_classes(0, 6000)
    weights = np.r_[np.ones(6000), -np.ones(500)]
    doubled = Digest(jets.class_names, np.r_[jets.labels, jets.labels[:500]], {}, weights)
    cut = calibrate(doubled, binary(np.r_[scores, scores[:500]]))["cuts_mistag_1"][1]
    assert np.sum(scores[500::2] >= cut) == 27  # of 2,750


@pytest.mark.parametrize(("names", "rival"), [(("W", "QCD", "top"), 1), (("W", "Z", "top"), None)])
def test_among_several_classes_a_mistag_is_of_the_named_background_or_else_of_all(names, rival):
    random = np.random.default_rng(0)
    labels = random.choice(3, 9000, p=[0.2, 0.5, 0.3]).astype(np.uint8)
    scores = softmax(random.normal(np.eye(3)[labels]), axis=1).T
    jets, columns = Digest(names, labels, {}), {f"score_{i}": scores[i] for i in range(3)}
    cuts = calibrate(jets, columns)
    metrics = measure(jets, columns, signal="top", calibration=cuts)
    point = metrics["working_points"]["mistag_10"]
    passes = eval(point["column"], columns.copy()) >= point["cut"]
    each = [passes[labels == label].mean() for label in range(3)]
    assert [point["classes"][name]["mistag"] for name in names[:2]] == pytest.approx(each[:2])
    assert point["efficiency"] == pytest.approx(each[2])
    assert point["mistag"] == pytest.approx(each[1] if rival else np.mean(each[:2]))
    assert point["mistag"] == pytest.approx(0.1, abs=0.001)
    assert metrics["background"] == ("QCD" if rival else "the rest")

    other = measure(jets, columns, signal="W", balance="none", calibration=cuts)
    assert other["working_points"]["mistag_10"]["cut"] == cuts["cuts_mistag_10"][0]
    assert other["classes"]["top"]["working_points"]["mistag_10"]["cut"] == point["cut"]


def test_too_few_jets_give_a_reason_and_no_figure():
    jets, scores = two_classes(0, 19_998)
    metrics = measure(jets, binary(scores), calibration=calibrate(jets, binary(scores)))
    assert "mistag" not in metrics["working_points"]["mistag_0.1"]
    assert "9,999 background jets, of 10,000" in headline(metrics)["top at 0.1% mistag"]
    assert "Too few jets" not in conditions(metrics)
    few, scores = two_classes(0, 60)
    assert "30 of qcd, 30 of top" in conditions(measure(few, binary(scores)))["Too few jets"]


def test_one_heavy_jet_makes_many_too_few():
    jets, scores = two_classes(0, 4000)
    heavy = Digest(jets.class_names, jets.labels, {}, np.r_[1000.0, np.ones(3999)])
    assert calibrate(heavy, binary(scores))["cuts_mistag_10"][1] is None


def test_scores_that_all_tie_have_no_mistag_cut():
    jets, _ = two_classes(0, 400)
    columns = binary(np.full(400, 0.5))
    points = measure(jets, columns, calibration=calibrate(jets, columns))["working_points"]
    assert "tie" in points["mistag_10"]["no_cut"]
    assert points["efficiency_50"]["efficiency"] == 1


def test_background_alone_has_a_mistag_and_none_passing_is_not_exact():
    validation, scores = two_classes(0, 4000)
    cuts = calibrate(validation, binary(scores))
    alone = Digest(("qcd", "top"), np.zeros(200, np.uint8), {})
    metrics = strict_json(measure(alone, binary(np.zeros(200)), calibration=cuts))
    point = metrics["working_points"]["mistag_1"]
    assert (point["efficiency"], point["mistag"]) == (None, 0)
    assert point["mistag_error"] == pytest.approx(1 / 200)
    assert headline(metrics)["top at 1% mistag"].endswith(": mistag of qcd 0.0 ± 0.5%")


def test_a_calibration_of_format_1_has_its_one_point():
    jets, scores = two_classes(0, 400)
    metrics = measure(jets, binary(scores), calibration={"cuts_50": [None, 0.4]})
    assert list(metrics["working_points"]) == ["efficiency_50"]
    assert metrics["working_points"]["efficiency_50"]["mistag"] == pytest.approx(
        np.mean(scores[::2] >= 0.4)
    )
