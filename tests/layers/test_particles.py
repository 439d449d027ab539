from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hepnets.layers.sets.particles import PaddedParticles, pack, slots_for
from hepnets.runtime.pooling import tiles
from hepnets.runtime.pooling.large_tile import LargeTile
from hepnets.runtime.pooling.tiles import USUAL_TILE, TiledParticles


def network(gather, first, second, x, real):
    """Two sums, of which the second sees the first."""
    particles = gather([x], real)
    context = particles.pool(lambda p: jnp.tanh(p @ first)) / 50
    return particles.pool(lambda p, c: jnp.sin(p @ second + c), context)


def reference(first, second, x, real):
    """The same in float64, one jet at a time."""
    jets = [jet[keep] for jet, keep in zip(x, real, strict=True)]
    return np.array([np.sin(p @ second + np.tanh(p @ first).sum(0) / 50).sum(0) for p in jets])


@pytest.mark.parametrize("gather", [pack, LargeTile.pack, PaddedParticles])
def test_values_and_gradients_against_float64(gather):
    random = np.random.default_rng(0)
    shape = (70, 90)
    upstream = random.normal(size=(shape[0], 4))

    @jax.jit
    def run(first, second, x, real):
        output, pull_back = jax.vjp(lambda *a: network(gather, *a, real), first, second, x)
        return output, pull_back(upstream.astype(np.float32))

    for count in (0, 1, USUAL_TILE, USUAL_TILE + 1, 5000, 70 * 90):
        real = (random.permutation(70 * 90) < count).reshape(shape)
        x = np.where(real[..., None], random.normal(size=(*shape, 3)), np.nan)
        arguments = [random.normal(size=(3, 4)), random.normal(size=(3, 4)), x]
        output, gradients = run(*arguments, real)
        np.testing.assert_allclose(output, reference(*arguments, real), atol=1e-4)
        for index, gradient in enumerate(gradients):
            step = 1e-6 * random.normal(size=gradient.shape)
            ahead, behind = (
                reference(
                    *(a + sign * step if i == index else a for i, a in enumerate(arguments)), real
                )
                for sign in (1, -1)
            )
            slope = np.sum(upstream * (ahead - behind)) / 2
            assert np.sum(gradient * step) == pytest.approx(slope, rel=1e-3, abs=1e-9)


@pytest.mark.parametrize("stored_tiles", [2, 100])
def test_stored_activations_give_the_gradients_of_the_padded_form(stored_tiles, monkeypatch):
    # A tile keeps the mask of its last ReLU, a byte for each of 8 outputs.
    monkeypatch.setattr(tiles, "_STORE_BYTES", stored_tiles * USUAL_TILE * 8)
    random = np.random.default_rng(0)
    # Whole numbers, so that no rounding puts a value on the other side of zero.
    weights = [random.integers(-2, 3, shape).astype("f") for shape in ((3, 64), (64, 8))]
    x = random.integers(-2, 3, (70, 90, 3)).astype("f")

    def loss(gather, weights, real):
        sums = gather([x], real).pool(
            lambda p: jax.nn.relu(jax.nn.relu(p @ weights[0]) @ weights[1])
        )
        return sums.sum(axis=1) @ (np.arange(70) % 3)

    tiled, padded = (jax.jit(jax.grad(partial(loss, g))) for g in (pack, PaddedParticles))
    assert (
        f"tensor<{min(stored_tiles, 4)}x2048x8xi1>" in tiled.lower(weights, x[..., 0] > 0).as_text()
    )
    for count in (0, USUAL_TILE, 2 * USUAL_TILE, 2 * USUAL_TILE + 1, 70 * 90):
        real = (random.permutation(70 * 90) < count).reshape(70, 90)
        for ours, expected in zip(tiled(weights, real), padded(weights, real), strict=True):
            np.testing.assert_array_equal(ours, expected)


def test_large_batches_are_tiled():
    assert isinstance(pack([jnp.ones((70, 90, 1))], jnp.ones((70, 90), bool)), TiledParticles)


@given(st.integers(0, 100_000))
def test_slot_counts_hold_the_jet_with_little_to_spare(particles):
    assert particles <= slots_for(particles) <= max(128, 1.25 * particles)
