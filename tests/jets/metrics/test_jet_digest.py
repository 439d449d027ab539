import tracemalloc
from collections import UserDict
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from sklearn import metrics as sk

from hepnets import InputError
from hepnets.jets import DEMO_SAMPLE, read
from hepnets.jets.features import observables
from hepnets.jets.figures.binned import Profile
from hepnets.jets.metrics import Digest, calibrate, measure


@pytest.fixture(scope="module")
def jets():
    jets = read(DEMO_SAMPLE)[::10]
    weights = np.random.default_rng(0).uniform(-0.3, 2, len(jets))
    groups, spectators = 10**12 + np.arange(len(jets)) // 3, observables(jets, ["mass_gev"])
    return replace(jets, weights=weights, groups=groups, spectators=spectators)


def binary(scores):
    return {"score_0": 1 - scores, "score_1": scores}


@pytest.mark.parametrize("regression", [False, True])
def test_digests_of_blocks_are_judged_like_the_jets(jets, regression):
    columns = binary(expit(-jets.counts / 30))
    if regression:
        jets = replace(jets, targets={"n": jets.counts.astype(float)})
        columns = {"predicted_n": np.sqrt(40.0 * jets.counts)}
    digest = Digest.concatenate([Digest.of(block) for block in jets.blocks(100)])
    assert len(digest) == len(jets)
    np.testing.assert_equal(measure(digest, columns), measure(jets, columns))


def test_a_digest_has_what_the_figures_draw(jets):
    digest = Digest.concatenate([Digest.of(block) for block in jets.blocks(300)])
    np.testing.assert_allclose(digest.observables["mass_gev"], observables(jets)["mass_gev"])
    assert digest.reach == pytest.approx(0.4, abs=0.05)  # the radius of these jets


def test_jets_without_event_numbers_are_events_of_their_own(jets):
    numbered, plain = Digest.of(jets[:300]), Digest.of(replace(jets, groups=None)[300:600])
    groups = Digest.concatenate([numbered, plain, plain]).groups
    assert len(np.unique(groups[:300])) <= 100
    assert len(np.unique(groups[300:])) > 580  # in two bytes, a few collide


def test_weights_in_some_parts_only_are_refused(jets):
    with pytest.raises(InputError, match="some files have weights"):
        Digest.concatenate([Digest.of(jets), Digest.of(replace(jets, weights=None))])


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"score_0": np.zeros(3)}, "lack the column score_1"),
        (binary(np.zeros(2)), r"score_0 has the shape \(2,\), for 3 jets"),
        (binary(np.array([0, np.nan, 1])), "score_0 is nan for jet 1"),
    ],
)
def test_bad_columns_are_named(jets, columns, message):
    with pytest.raises(InputError, match=message):
        measure(jets[:3], columns)


@pytest.mark.parametrize(("weighted", "decimals"), [(False, 15), (True, 15), (True, 3)])
def test_many_blocks_of_jets_match_scikit_learn(weighted, decimals):
    random = np.random.default_rng(0)
    labels = random.integers(0, 2, 150_000, np.uint8)
    scores = expit(random.normal(1.5 * labels)).round(decimals)
    weights = random.uniform(0.2, 2, len(labels)) if weighted else None
    digest = Digest(("qcd", "top"), labels, {}, weights)
    ours = measure(digest, binary(scores))
    background, signal, cuts = sk.roc_curve(
        labels, scores, sample_weight=weights, drop_intermediate=False
    )
    assert ours["auc"] == pytest.approx(sk.auc(background, signal), rel=1e-11)
    # Where several cuts keep exactly 30%, as here without weights, the tightest counts.
    end = np.argmax(signal >= 0.3) + 1
    passing = np.interp(0.3, signal[:end], background[:end])
    assert 1 / ours["rejection_30"] == pytest.approx(passing, rel=1e-9)
    balanced = sk.balanced_accuracy_score(labels, scores > 0.5, sample_weight=weights)
    assert ours["accuracy"] == pytest.approx(balanced)
    as_given = measure(digest, binary(scores), balance="none")["accuracy"]
    assert as_given == pytest.approx(np.average((scores > 0.5) == labels, weights=weights))
    cut = calibrate(digest, binary(scores))["cuts_50"][1]
    assert np.array_equal(scores >= cut, scores >= cuts[np.argmax(signal >= 0.5 - 1e-9)])


def test_memory_does_not_grow_with_the_number_of_classes():
    class ReadAnew(UserDict):
        def __getitem__(self, name):
            return super().__getitem__(name).copy()

    def peak_bytes(classes, count=200_000):
        random = np.random.default_rng(0)
        labels = random.integers(0, classes, count, np.uint8)
        columns = ReadAnew({f"score_{i}": random.random(count) for i in range(classes)})
        tracemalloc.start()
        try:
            measure(Digest(("qcd", *"abcdefghi")[:classes], labels, {}), columns)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak_bytes(10) < 1.2 * peak_bytes(2)


def test_a_profile_is_the_weighted_mean_in_each_bin():
    random = np.random.default_rng(0)
    x = random.choice([1.0, 2.0, 5.0], 150_000)
    y, weights, chosen = random.normal(x, x), random.uniform(0.2, 2, len(x)), x != 2
    profile = Profile.of(x, y, weights, chosen)
    assert profile.x == pytest.approx([1, 5])
    for place, value in enumerate([1, 5]):
        own, w = y[x == value], weights[x == value]
        misses = own - np.average(own, weights=w)
        assert profile.mean[place] == pytest.approx(np.average(own, weights=w))
        assert profile.spread[place] == pytest.approx(np.average(misses**2, weights=w) ** 0.5)
        assert profile.error[place] == pytest.approx(np.linalg.norm(w * misses) / w.sum())
