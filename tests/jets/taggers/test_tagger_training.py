from dataclasses import replace

import keras
import numpy as np
import pytest

from hepnets import InputError
from hepnets.jets import DEMO_SAMPLE, Jets, read
from hepnets.jets.features import observables
from hepnets.jets.taggers import Tagger, TrainingOptions
from hepnets.jets.taggers.reweighting import CommonSpectrum
from hepnets.layers.sets.geometry import RandomOrientation


@pytest.fixture(scope="module")
def jets():
    jets = read(DEMO_SAMPLE)
    return jets[np.random.default_rng(0).permutation(len(jets))[:2000]]


def trained(model, jets, epochs, **settings):
    keras.utils.set_random_seed(0)
    tagger = Tagger.build(model, jets[:1500], **settings)
    tagger.fit(jets[:1500], jets[1500:], TrainingOptions(epochs, batch_size=100, progress=False))
    return tagger


def pointlike(pt_gev, **truth):
    return Jets.from_arrays(pt_gev[:, None], 0 * pt_gev[:, None], 0 * pt_gev[:, None], **truth)


def test_flow_learns_from_whatever_features_the_jets_have(jets, tmp_path):
    """Three classes that only a particle feature and a jet feature reveal."""
    random = np.random.default_rng(0)
    labels = random.integers(0, 3, len(jets)).astype(np.int32)
    displaced = np.repeat(labels == 1, jets.counts)
    jets = replace(
        jets,
        labels=labels,
        class_names=("QCD", "b", "tau"),
        particle_features={"d0": random.standard_cauchy(len(displaced)) * (0.01 + displaced)},
        jet_features={"tag": np.where(labels == 2, 0.5, -999).astype(np.float32)},
    )
    tagger = trained("flow", jets, epochs=4)
    assert tagger.evaluate(jets[1500:])["accuracy"] > 0.95
    tagger.save(tmp_path)
    loaded = Tagger.load(tmp_path)
    assert loaded.evaluate(jets[1500:])["auc"] == tagger.evaluate(jets[1500:])["auc"]
    with pytest.raises(InputError, match="lacks d0, tag, which the flow model needs"):
        loaded.predict(replace(jets, particle_features={}, jet_features={}))


def test_a_set_network_can_regress_what_centring_removes(jets):
    factors = np.random.default_rng(0).uniform(0.5, 2, len(jets)).astype(np.float32)
    jets = replace(jets, pt_gev=jets.pt_gev * np.repeat(factors, jets.counts))
    jets = replace(
        jets, labels=None, targets={"pt": observables(jets, ["pt_gev"])["pt_gev"].astype(float)}
    )
    tagger = trained("efn", jets, epochs=8, phi_sizes=8, f_sizes=32, learning_rate=0.03)
    assert tagger.evaluate(jets[1500:])["r2"] > 0.95


@pytest.mark.parametrize(("settings", "prior"), [({"balance": "none"}, 0.75), ({}, 0.5)])
def test_weights_of_either_sign_set_the_probabilities(settings, prior):
    """Identical jets leave only the prior: 3 − 1 for one class against 6 for the other."""
    labels, weights = np.tile([0, 0, 1, 1], 500), np.tile([3, -1, 3, 3], 500) * 1e-9
    jets = pointlike(np.ones(2000), labels=labels, weights=weights)
    scores = trained("linear", jets, epochs=15, learning_rate=0.02, **settings).predict(jets[:1])
    assert scores["score_1"] == pytest.approx(prior, abs=0.01)


def test_reweighting_gives_the_classes_one_spectrum_and_keeps_their_totals():
    random = np.random.default_rng(0)
    labels = (random.uniform(size=40000) < 0.3).astype(int)
    pt_gev = 200 + random.exponential(np.where(labels, 150, 60))
    jets = pointlike(pt_gev, labels=labels, weights=random.uniform(-0.2, 2, len(labels)))
    weights = CommonSpectrum.of(jets).weights(jets)
    spectra = [
        np.histogram(pt_gev, [200, 230, 280, 350, 1e4], weights=weights * (labels == label))[0]
        for label in (0, 1)
    ]
    np.testing.assert_allclose(*(one / one.sum() for one in spectra), atol=0.005)
    np.testing.assert_allclose(np.bincount(labels, weights), np.bincount(labels, jets.weights))


def test_reweighting_keeps_a_tagger_from_learning_pt():
    random = np.random.default_rng(0)
    labels = np.arange(2000) % 2
    pt_gev = random.normal(500 + 30 * labels, 30)
    jets = pointlike(pt_gev, labels=labels, jet_features={"pt": pt_gev})
    spreads = [
        trained("linear", jets, epochs=10, reweight_pt=reweight).predict(jets)["score_1"].std()
        for reweight in (False, True)
    ]
    assert spreads[1] < spreads[0] / 5


def test_reweighting_needs_overlapping_spectra():
    labels = np.arange(400) % 2
    with pytest.raises(InputError, match="do not overlap"):
        CommonSpectrum.of(pointlike(100.0 + 100 * labels, labels=labels))


def test_augmentation_turns_and_mirrors_jets_rigidly():
    axes = np.tile(np.float32([[0.5, 1, 0, 22], [0.5, 0, 1, 211]]), (200, 1, 1))
    turned = np.asarray(RandomOrientation()(axes, training=True))
    maps = turned[..., 1:3]
    np.testing.assert_allclose(maps @ maps.swapaxes(1, 2), axes[..., 1:3], atol=1e-6)
    np.testing.assert_array_equal(turned[..., [0, 3]], axes[..., [0, 3]])
    assert abs(np.linalg.det(maps).mean()) < 0.3
    assert np.abs(maps.mean(axis=0)).max() < 0.3


def test_flow_needs_pdg_codes_only_if_they_say_more_than_types(jets):
    coarse = np.choose(jets.particle_type, [22, 130, 211, -211, -11, 11, -13, 13, 1])
    assert Tagger.build("flow", replace(jets, pdg_id=coarse)).inputs.particles[3] == "particle_type"


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        ("flw", {}, "did you mean 'flow'"),
        ("flow", {"context_layer": 1}, "did you mean 'context_layers'"),
        ("flow", {"phi_sizes": [32, 0]}, "phi_sizes must be one or more positive"),
        ("pfn", {"reweight_pt": "no"}, "reweight_pt must be true or false"),
        ("cnn", {"pixels": 21}, "at least 22 pixels"),
    ],
)
def test_bad_settings_are_explained(jets, model, settings, message):
    with pytest.raises(InputError, match=message):
        Tagger.build(model, jets, **settings)


def test_bad_training_sets_are_explained(jets):
    with pytest.raises(InputError, match="every training jet is 'quark'"):
        Tagger.build("dnn", jets[jets.labels == 1])
    with pytest.raises(InputError, match="class 'gluon' sum to -"):
        Tagger.build("dnn", replace(jets, weights=jets.labels - 0.1))
