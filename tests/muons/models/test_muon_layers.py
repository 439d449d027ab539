import jax
import keras
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats

from hepnets.muons import simulate
from hepnets.muons.models.differences import FoldedDifferences
from hepnets.muons.models.forest import tree_features
from hepnets.muons.models.image import TinyImageConv, TinyImagePool
from hepnets.muons.models.losses import inverse_pt_loss, mixture_loss, weighted_pt_loss
from hepnets.muons.models.mixture import MixtureSummary, log_density
from hepnets.muons.models.stations import StationFeatures
from hepnets.muons.tracks import BEND, MASK, PHI

TRACKS = simulate(2000, seed=3)
SUMMARY = jax.jit(MixtureSummary().call)


def turned(hits, units):
    moved = hits.copy()
    moved[..., PHI] += units * (1 - hits[..., MASK])
    return moved


@pytest.mark.parametrize("slots", [5, 12])
def test_differences_ignore_a_turn_and_fold_a_mirror(slots):
    hits = TRACKS.slot_hits(slots)
    mirrored = hits.copy()
    mirrored[..., [PHI, BEND]] *= -1
    fold = jax.jit(FoldedDifferences().call)
    features, sense = fold(hits)
    assert_array_equal(fold(turned(hits, 321))[0], features)
    assert_array_equal(fold(mirrored)[0], features)
    assert np.mean(fold(mirrored)[1] == -sense) > 0.99  # all but the perfectly straight


@pytest.mark.parametrize("relative_phi", [False, True])
def test_stations_are_standardised_over_the_hits_that_exist(relative_phi):
    hits = TRACKS.slot_hits(5)
    features = jax.jit(StationFeatures.fitted(TRACKS, relative_phi).call)
    nodes = np.asarray(features(hits))
    present = nodes[..., -1] == 0
    assert_array_equal(present[:, 0], (hits[:, :2, MASK] == 0).any(axis=1))
    assert_array_equal(present[:, 1:], hits[:, 2:, MASK] == 0)
    assert_array_equal(np.unique(nodes[~present], axis=0), [[0, 0, 0, 0, 0, 0, 1]])
    assert_allclose(nodes[present[:, 2], 2, :6].mean(axis=0), 0, atol=1e-4)
    assert_allclose(nodes[present[:, 2], 2, :6].std(axis=0), 1, atol=1e-4)
    assert np.allclose(features(turned(hits, 100)), nodes) == relative_phi


def test_tiny_pooling_equals_keras():
    images = np.random.default_rng(0).normal(size=(3, 7, 4, 2)).astype(np.float32)
    np.testing.assert_array_equal(TinyImagePool()(images), keras.layers.MaxPooling2D()(images))


def test_tiny_convolution_equals_keras():
    images = np.random.default_rng(0).normal(size=(3, 7, 4, 2)).astype("float32")
    stock = keras.layers.Conv2D(5, 2, padding="same", activation="relu", bias_initializer="ones")
    expected = stock(images)
    tiny = TinyImageConv(5)
    tiny.build(images.shape)
    tiny.set_weights(stock.get_weights())
    assert_allclose(jax.jit(tiny.call)(images), expected, atol=1e-5)


def test_the_study_s_losses():
    pt = np.array([[10.0], [100.0], [200.0]])
    assert_allclose(weighted_pt_loss(-1 / pt, 1.5 * pt), [10 / 4, 240 / 4, 10 / 4], rtol=1e-5)
    assert_allclose(inverse_pt_loss(-1 / pt, 1 / pt + 0.1), 0.01, rtol=1e-4)


@pytest.mark.parametrize(
    ("weights", "centres", "scales", "capped"),
    [
        ([0.7, 0.3], [0.05, 0.055], [0.003, 0.01], False),
        ([0.5, 0.5], [-0.45, -0.4], [0.02, 0.03], False),
        ([0.6, 0.4], [-0.004, -0.002], [0.002, 0.003], False),
        ([0.8, 0.2], [0.03, -0.3], [0.002, 0.01], True),
    ],
)
def test_mixture_equals_scipy(weights, centres, scales, capped):
    mixture = np.array([[np.log(weights), centres, np.log(scales)]], "float32")
    parts = stats.logistic(centres, scales)

    def pt_above(share):
        return 1 / optimize.brentq(lambda x: (parts.cdf(x) - parts.cdf(-x)) @ weights - share, 0, 2)

    summary = SUMMARY(mixture)
    cap = 1.7 / np.sqrt((parts.var() + parts.mean() ** 2) @ weights)
    assert (cap < pt_above(0.5)) == capped
    assert_allclose(summary["pt"], cap if capped else pt_above(0.5), rtol=2e-3)
    assert_allclose(summary["pt_low"], pt_above(0.84), rtol=2e-3)
    assert_allclose(summary["pt_high"], pt_above(0.16), rtol=2e-3)
    assert summary["charge"] == np.sign(centres[0])
    loss = mixture_loss(np.array([[0.04]]), mixture)
    assert_allclose(loss, -np.log(parts.pdf(0.04) @ weights), rtol=1e-4)


def test_the_mixture_s_loss_has_a_tenth_of_its_gradient_for_a_soft_track():
    mixtures = np.float32([[[0], [centre], [np.log(0.002)]] for centre in (0.02, 0.4)])
    true = np.float32([[0.021], [0.401]])
    weighted = jax.grad(lambda m: mixture_loss(true, m).sum())(mixtures)
    plain = jax.grad(lambda m: -log_density(m, true).sum())(mixtures)
    assert_allclose(weighted, plain * np.float32([1, 0.1])[:, None, None], rtol=1e-4)


def test_tree_features_are_the_deployed_ones():
    missing = [0, 0, 0, 0, 0, 0, 1]
    me12, me2, me4 = [500, 60, 9, 0, 2, 1, 0], [470, 58, 1, 0, 2, 0, 0], [465, 57, 0, 0, 2, 0, 0]
    hits = np.array([[missing, me12, me2, missing, me4]], "float32")
    assert_array_equal(tree_features(hits, 0b1011), [[30, 35, 5, -9, -1, 0, 58, -3, 1, 2]])
