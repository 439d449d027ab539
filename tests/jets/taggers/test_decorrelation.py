"""Decorrelated scores, on toy jets whose best decorrelated classifier is known."""

from dataclasses import replace

import keras
import numpy as np
import pytest
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

from hepnets import InputError
from hepnets.jets import DEMO_SAMPLE, Jets, stream
from hepnets.jets.arrays import SPECTATOR
from hepnets.jets.firmware.ports import ports_for
from hepnets.jets.taggers import MODELS, Tagger, TrainingOptions
from hepnets.jets.taggers.decorrelation import HeldOut
from hepnets.training.streams import stored

QUIET = TrainingOptions(epochs=3, progress=False)
SEPARATION = 1.5

pytestmark = pytest.mark.optimised  # as these take thousands of steps


def toy(count, seed, classes=("qcd", "top")):
    """The feature of a class drifts and widens with the mass and pT, and jumps at a marker.

    Negative weights take away a bump in the background, which a fit without them would follow.
    """
    random = np.random.default_rng(seed)
    labels = random.integers(0, len(classes), count)
    is_background = labels == classes.index("qcd")
    mass = np.where(is_background, random.exponential(70, count), random.normal(150, 50, count))
    mass, pt = np.where(random.random(count) < 0.1, 0, abs(mass)), random.uniform(3, 9, count)
    weights = np.where(is_background, random.choice([1, 1, -1], count, p=[0.8, 0.1, 0.1]), 1)
    is_bump = is_background & ((weights < 0) | (random.random(count) < 1 / 9))
    features = {}
    for index, name in enumerate(classes):
        own = random.normal(SEPARATION * (labels == index) - is_bump * np.tanh(mass / 50))
        drift = 3 * np.tanh(mass / 100) + 2 * (mass == 0) + pt / 3
        features[name] = own * (1 + mass / 300) + drift
    del features["qcd"]
    ones = np.ones((count, 1))
    truth = {"labels": labels, "class_names": classes, "weights": weights}
    more = {"jet_features": features, "spectators": {"mass": mass}}
    return Jets.from_arrays(100 * pt[:, None], ones, ones, **truth, **more)


def mistags(jets, scores, mistag):
    """Over the wanted one, at one cut: at the marker, and in bins of the mass and of the pT."""
    rows = jets.labels == jets.class_names.index("qcd")
    scores, weights, mass = scores[rows], jets.weights[rows], jets.spectators["mass"][rows]
    order = np.argsort(-scores)
    passes = scores > scores[order[np.argmax(weights[order].cumsum() > mistag * weights.sum())]]
    places = np.digitize(mass, [1e-9, 30, 100]), np.digitize(jets.pt_gev[rows], [500, 700])
    rates = [np.bincount(p, weights * passes) / np.bincount(p, weights) for p in places]
    return np.concatenate(rates) / mistag


@pytest.fixture
def few_steps(monkeypatch):
    for name in ("_QUANTILE_STEPS", "_CALIBRATING_STEPS"):
        monkeypatch.setattr(f"hepnets.jets.taggers.decorrelation.{name}", 0)


@pytest.fixture(scope="module")
def test():
    return toy(100_000, seed=2)


@pytest.fixture(scope="module")
def tagger():
    train = toy(120_000, seed=0)
    tagger = Tagger.build("linear", train, decorrelate="mass,pt_gev")
    tagger.fit(train, toy(10_000, seed=1), QUIET)
    return tagger


def test_every_working_point_is_flat_in_both_spectators(tagger, test):
    assert np.ptp(mistags(test, test.jet_features["top"], 0.01)) > 4
    scores = tagger.predict(test)["score_1"]
    np.testing.assert_allclose(mistags(test, scores, 0.2), 1, atol=0.12)
    np.testing.assert_allclose(mistags(test, scores, 0.01), 1, atol=0.5)


def test_it_is_the_best_such_classifier_and_calibrated(tagger, test):
    scores, signal = tagger.predict(test)["score_1"], test.labels == 1
    positive, negative = (test.weights * sign > 0 for sign in (1, -1))
    aucs = [roc_auc_score(signal[r | signal], scores[r | signal]) for r in (positive, negative)]
    counts = (positive & ~signal).sum(), -negative.sum()
    assert np.average(aucs, weights=counts) == pytest.approx(
        norm.cdf(SEPARATION / 2**0.5), abs=0.01
    )
    weights = test.weights / np.bincount(test.labels, test.weights)[test.labels]
    places = np.digitize(scores, [0.2, 0.5, 0.8])
    found, promised = (np.bincount(places, weights * values) for values in (signal, scores))
    np.testing.assert_allclose(found, promised, rtol=0.1)


def test_a_saved_model_asks_for_its_spectators(tagger, test, tmp_path):
    tagger.save(tmp_path)
    loaded, some = Tagger.load(tmp_path), test[:100]
    np.testing.assert_array_equal(loaded.predict(some)["score_1"], tagger.predict(some)["score_1"])
    planned = MODELS["linear"].inputs_for({"decorrelate": ["mass", "pt_gev"]})
    assert {SPECTATOR + "mass", SPECTATOR + "pt_gev"} <= loaded.inputs.needs & planned.needs
    with pytest.raises(InputError, match="lacks the spectator mass, which the linear model needs"):
        loaded.predict(replace(some, spectators={}))
    with pytest.raises(InputError, match="decorrelated from mass, pt_gev"):
        ports_for(loaded)


@pytest.mark.usefixtures("few_steps")
def test_several_classes_and_a_target():
    def jets(count, seed):
        jets = toy(count, seed, classes=("top", "qcd", "W"))
        return replace(jets, targets={"sum": np.float64(sum(jets.jet_features.values()))})

    train, test = jets(60_000, 0), jets(60_000, 2)
    tagger = Tagger.build("linear", train, decorrelate=["mass", "pt_gev"])
    tagger.fit(train, jets(6000, 1), QUIET)
    columns = tagger.predict(test)
    for name in ("score_0", "score_2"):
        odds = columns[name] / columns["score_1"]
        np.testing.assert_allclose(mistags(test, odds, 0.2), 1, atol=0.2)
    assert np.corrcoef(columns["predicted_sum"], test.targets["sum"])[0, 1] > 0.95


@pytest.mark.usefixtures("few_steps")
def test_a_resumed_training_on_a_stream_is_the_same(tmp_path, monkeypatch):
    """The second fit finds its network finished in the checkpoint, and only decorrelates it."""
    monkeypatch.setattr("hepnets.data.blocks.BLOCK_BYTES", 100_000)
    train, validation, test = stream(DEMO_SAMPLE).split()
    options, scores = replace(QUIET, checkpoints=tmp_path), []
    for _ in range(2):
        keras.utils.set_random_seed(0)
        tagger = Tagger.build("linear", train, decorrelate="mass_gev")
        tagger.fit(train, validation, options)
        scores.append(tagger.predict(test)["score_1"])
    assert scores[0].std() > 0.1
    np.testing.assert_array_equal(*scores)


def test_the_network_never_learns_from_the_jets_that_fix_the_quantiles(monkeypatch):
    """Other features in those jets leave its logits as they were."""
    jets = toy(1000, 0)
    tagger = Tagger.build("linear", jets, decorrelate="mass")
    monkeypatch.setattr("hepnets.jets.taggers.tagger.fit_decorrelation", lambda *_: None)
    is_held_out = HeldOut.of(tagger.objective, stored(jets)).among(jets)
    assert 0.2 < is_held_out[jets.labels == 0].mean() < 0.3
    changed = replace(jets, jet_features={"top": jets.jet_features["top"] + 9 * is_held_out})
    start, learnt = tagger.network.get_weights(), []
    for train in (jets, changed):
        tagger.network.set_weights(start)
        tagger.fit(train, jets, QUIET)
        learnt.append(tagger.network.get_layer("output").kernel.numpy())
    assert learnt[0].any()
    np.testing.assert_array_equal(*learnt)


@pytest.mark.parametrize(
    ("changes", "names", "message"),
    [
        ({}, "msd", "lacks the spectator msd"),
        ({}, 3, "decorrelate must be names"),
        ({}, "multiplicity", "multiplicity is the same in all training jets"),
        ({"class_names": ("a", "b")}, "mass", "which of a, b is the background.*--signal"),
        ({"labels": np.arange(1000).clip(max=100) // 100}, "mass", "200 training jets .* not 100"),
        ({"labels": None, "targets": {"t": np.arange(1e3)}}, "mass", "a regression has none"),
    ],
)
def test_what_cannot_be_decorrelated_is_refused_before_training(changes, names, message):
    with pytest.raises(InputError, match=message):
        Tagger.build("linear", replace(toy(1000, 0), **changes), decorrelate=names)
