"""Run by test_shards.py, in a process whose CPU counts as two devices."""

import re

import jax
import numpy as np

from hepnets.archs import PFN
from hepnets.layers.sets import particles
from hepnets.runtime.pooling import large_tile

import keras  # isort: skip

jax.config.update("jax_num_cpu_devices", 2)
random = np.random.default_rng(0)
# The first device's jets are full and the second's nearly empty, so their loops differ in length.
counts = np.r_[random.integers(100, 128, 40), random.integers(0, 9, 40)]
X = random.normal(size=(80, 128, 3)).astype("f") * (np.arange(128) < counts[:, None])[..., None] / 9
y = random.integers(0, 2, 80)
distribution = keras.distribution.DataParallel()


def trained():
    keras.utils.set_random_seed(0)
    sizes = {"input_dim": 3, "Phi_sizes": (8, 8), "F_sizes": (), "Phi_acts": "tanh"}
    pfn = PFN(sizes, optimizer=keras.optimizers.SGD(0.01), summary=False)
    pfn.fit(X, y, batch_size=75, epochs=2, shuffle=False, verbose=0)
    return pfn


def check_sums_and_gradients():
    def loss(kernel, x, per_jet):
        packed = particles.pack([x], x[..., 0] != 0)
        return jax.numpy.sin(packed.pool(lambda p, c: jax.nn.tanh(p @ kernel) * c, per_jet)).sum()

    def step():
        return jax.jit(jax.value_and_grad(loss, (0, 1, 2)))

    given = [random.normal(size=(3, 4)), X, random.normal(size=(80, 4))]
    expected = step()(*given)
    with distribution.scope():
        by_jet = distribution.get_data_layout((80,)).backend_layout
        given[1:] = jax.device_put(given[1:], by_jet)
        compiled = step().lower(*given).compile()
    jax.tree.map(
        lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-4),
        compiled(*given),
        expected,
    )
    traffic = re.findall(r" (all-[a-z-]+|collective-[a-z]+)\(", compiled.as_text())
    assert traffic in (["all-reduce"], ["all-reduce"] * 2), traffic  # the loss and the kernel


check_sums_and_gradients()
alone = trained()
expected = alone.predict(X)
with distribution.scope():
    shared = trained()
    for ours, theirs in zip(shared.get_weights(), alone.get_weights(), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)
    np.testing.assert_allclose(shared.predict(X, batch_size=33), expected, atol=1e-4)
    np.testing.assert_allclose(shared.model(X[:33]), expected[:33], atol=1e-4)

particles.on_jax_cpu, large_tile.FEWEST_SLOTS = lambda: False, 0
check_sums_and_gradients()
