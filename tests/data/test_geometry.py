import jax
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hepnets.data.geometry import about_centroid, pt_fractions
from hepnets.data.ragged import offsets_of, padded
from hepnets.layers.sets.geometry import CentredParticles
from hepnets.utils import center_jets

layer = jax.jit(CentredParticles().call)


@given(st.integers(0, 2**16), st.sampled_from([0.4, np.pi]))
def test_the_layer_and_numpy_follow_one_rule_for_the_seam(seed, half_width):
    """Also for jets all round the beam, in any turn, and with several hardest particles."""
    random = np.random.default_rng(seed)
    real = np.arange(6) < random.integers(0, 7, (20, 1))
    phi = random.uniform(0, 7, (20, 1)) + random.uniform(-half_width, half_width, real.shape)
    phi += 2 * np.pi * random.integers(-1, 2, real.shape)
    columns = random.integers(1, 4, real.shape), random.normal(size=real.shape), phi
    jets = np.stack(columns, axis=-1).astype("f") * real[..., None]

    expected = np.asarray(layer(jets))[real]
    (pt, rapidity, phi), offsets = jets[real].T, offsets_of(real.sum(axis=1))
    z = pt_fractions(pt, offsets)
    found = np.transpose([z, *about_centroid(z, rapidity, phi, offsets)])
    np.testing.assert_allclose(found, expected, atol=1e-5)
    center_jets(jets)
    np.testing.assert_allclose(jets[real], expected, atol=1e-5)


@given(st.lists(st.integers(0, 4), max_size=5), st.sampled_from([(), (0,), (3,)]))
def test_padding_equals_a_loop(counts, features):
    rows = [np.random.default_rng(count).random((count, *features)) for count in counts]
    expected = np.full((len(counts), 4, *features), -9, "f")
    for target, row in zip(expected, rows, strict=True):
        target[: len(row)] = row
    flat = np.concatenate([np.zeros((0, *features)), *rows])
    found = padded(flat, np.array(counts, int), 4, -9)
    np.testing.assert_array_equal(found, expected, strict=True)
