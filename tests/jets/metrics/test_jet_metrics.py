import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax
from sklearn import metrics as sk

from hepnets.core.files import write_json
from hepnets.jets import Jets
from hepnets.jets.metrics import contrasts, headline, measure


def jets_with(**truth):
    one = np.ones((len(truth["labels"] if "labels" in truth else truth["weights"]), 1))
    return Jets.from_arrays(one, one, one, **truth)


def binary(scores):
    return {"score_0": 1 - scores, "score_1": scores}


def sample(seed, count=2000):
    random = np.random.default_rng(seed)
    labels = random.integers(0, 2, count)
    return labels, expit(random.normal(size=count) + 1.5 * labels), random.uniform(0.2, 2, count)


@given(seed=st.integers(0, 1000), decimals=st.sampled_from([1, 2, 9]))
def test_weighted_figures_match_scikit_learn_with_and_without_ties(seed, decimals):
    labels, scores, weights = sample(seed, 300)
    scores = scores.round(decimals)
    ours = measure(jets_with(labels=labels, weights=weights), binary(scores))
    assert ours["auc"] == pytest.approx(sk.roc_auc_score(labels, scores, sample_weight=weights))
    background, signal, _ = sk.roc_curve(labels, scores, sample_weight=weights)
    assert 1 / ours["rejection_50"] == pytest.approx(np.interp(0.5, signal, background))
    assert 1 / ours["rejection_30"] == pytest.approx(np.interp(0.3, signal, background))


def test_a_negative_weight_cancels_a_jet():
    labels, scores, weights = sample(0)
    doubled = jets_with(labels=np.r_[labels, labels[:700]], weights=np.r_[weights, -weights[:700]])
    cancelled = measure(doubled, binary(np.r_[scores, scores[:700]]))
    rest = measure(jets_with(labels=labels[700:], weights=weights[700:]), binary(scores[700:]))
    for name in ("auc", "rejection_50", "rejection_30", "accuracy"):
        assert cancelled[name] == pytest.approx(rest[name])


def test_auc_with_negative_weights_is_the_sum_over_pairs():
    labels, scores, weights = sample(1, 400)
    weights[::5] *= -1
    signal, background = labels == 1, labels == 0
    pairs = np.outer(weights[signal], weights[background])
    expected = (pairs * (scores[signal, None] > scores[background])).sum() / pairs.sum()
    ours = measure(jets_with(labels=labels, weights=weights), binary(scores))
    assert ours["auc"] == pytest.approx(expected)


def test_errors_match_the_scatter_of_independent_samples():
    aucs, rejections = [], []
    for seed in range(200):
        labels, scores, weights = sample(seed, 6000)
        background, signal, _ = sk.roc_curve(labels, scores, sample_weight=weights)
        aucs.append(np.trapezoid(signal, background))
        rejections.append(1 / np.interp(0.5, signal, background))
    ours = measure(jets_with(labels=labels, weights=weights), binary(scores))
    assert ours["auc_error"] == pytest.approx(np.std(aucs), rel=0.2)
    assert ours["rejection_50_error"] == pytest.approx(np.std(rejections), rel=0.35)


def test_copies_within_an_event_do_not_shrink_the_error():
    labels, scores, _ = sample(0)
    once = measure(jets_with(labels=labels, groups=np.arange(len(labels))), binary(scores))
    copied = jets_with(labels=np.tile(labels, 4), groups=np.tile(np.arange(len(labels)), 4))
    assert measure(copied, binary(np.tile(scores, 4)))["auc_error"] == pytest.approx(
        once["auc_error"], rel=0.05
    )


def test_differences_have_paired_errors():
    labels, scores, _ = sample(0)
    blurred = scores + np.random.default_rng(1).normal(0, 0.03, len(scores))
    jets = jets_with(labels=labels)
    found = contrasts(jets, {"sharp": binary(scores), "blurred": binary(blurred)})["blurred"]
    expected = sk.roc_auc_score(labels, blurred) - sk.roc_auc_score(labels, scores)
    assert found["baseline"] == "sharp"
    assert found["auc_difference"] == pytest.approx(expected)
    assert 0 < found["auc_difference_error"] < measure(jets, binary(scores))["auc_error"] / 4


def test_a_background_named_second_is_still_the_background():
    labels, scores, _ = sample(0)
    usual = measure(jets_with(labels=labels, class_names=["qcd", "top"]), binary(scores))
    swapped = measure(jets_with(labels=1 - labels, class_names=["top", "qcd"]), binary(1 - scores))
    assert swapped["signal"] == "top"
    assert swapped["rejection_50"] == pytest.approx(usual["rejection_50"])


def test_several_classes_match_scikit_learn():
    random = np.random.default_rng(0)
    labels, weights = random.integers(0, 3, 900), random.uniform(0.2, 2, 900)
    scores = softmax(random.normal(size=(900, 3)) + np.eye(3)[labels], axis=1)
    jets = jets_with(labels=labels, weights=weights, class_names=["QCD", "W", "top"])
    columns = {f"score_{i}": scores[:, i] for i in range(3)}
    balanced = weights / np.bincount(labels, weights)[labels]
    for options, mixture in (({"balance": "none"}, weights), ({}, balanced)):
        ours = measure(jets, columns, **options)
        assert ours["auc"] == pytest.approx(
            sk.roc_auc_score(labels, scores, sample_weight=mixture, multi_class="ovr")
        )
    np.testing.assert_allclose(
        ours["confusion"],
        sk.confusion_matrix(labels, scores.argmax(1), sample_weight=weights, normalize="true"),
    )
    pair = labels != 1
    odds = scores[pair, 2] / scores[pair, 0]
    assert ours["classes"]["top"]["against_background"]["auc"] == pytest.approx(
        sk.roc_auc_score(labels[pair], odds, sample_weight=weights[pair])
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("label", [0, 1])
def test_one_class_has_an_accuracy_but_no_auc(label, tmp_path):
    jets = jets_with(labels=np.full(4, label), class_names=["gluon", "quark"])
    write_json(tmp_path / "metrics.json", measure(jets, binary(np.array([0.1, 0.2, 0.3, 0.9]))))
    saved = json.loads((tmp_path / "metrics.json").read_text())
    assert (saved["auc"], saved["accuracy"]) == (None, [0.75, 0.25][label])
    assert headline(saved)["AUC"] == "n/a"


@pytest.mark.filterwarnings("error")
def test_perfect_separation():
    labels = np.arange(40) % 2
    ours = measure(jets_with(labels=labels), binary(0.1 + 0.8 * labels))
    assert (ours["auc"], ours["auc_error"], ours["rejection_50"]) == (1, 0, np.inf)


def test_regression_matches_scikit_learn():
    random = np.random.default_rng(0)
    truth, weights = random.normal(500, 20, 500), random.uniform(0.2, 2, 500)
    guess = truth + random.normal(3, 5, 500)
    ours = measure(jets_with(targets={"pt": truth}, weights=weights), {"predicted_pt": guess})
    references = {
        "rmse": sk.root_mean_squared_error,
        "mae": sk.mean_absolute_error,
        "r2": sk.r2_score,
    }
    for name, reference in references.items():
        assert ours[name] == pytest.approx(reference(truth, guess, sample_weight=weights))
    assert ours["bias"] == pytest.approx(np.average(guess - truth, weights=weights))
