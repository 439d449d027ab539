import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import hepnets

pytestmark = pytest.mark.skipif(not find_spec("torch"), reason="PyTorch is not installed")


def test_a_pfn_learns_and_differentiates_inside_a_torch_module(tmp_path):
    """One test, so that PyTorch starts once however the tests are spread over processes."""
    script = Path(__file__).with_name("torch_side.py")
    subprocess.run([sys.executable, script, "found.npz"], cwd=tmp_path, check=True)
    found = dict(np.load(tmp_path / "found.npz"))
    gradients, particles = found["gradients"], found["particles"]

    assert found["auc"] > 0.75
    assert found["moved"].tolist() == [True] * 12  # the PFN's eight, and four around it
    assert not gradients[particles[..., 0] == 0].any()

    expected_change = (gradients * found["step"]).sum(axis=(1, 2))
    assert np.abs(expected_change - found["change"]).max() < 0.02 * np.abs(found["change"]).max()

    pfn = hepnets.load_model(tmp_path / "pfn.keras").model

    def log_ratios(x):
        real = x[..., :1] > 0
        z = jnp.where(real, x[..., :1], 1) ** found["power"]
        logits = pfn(jnp.concatenate([z, found["scale"] * x[..., 1:]], -1) * real) @ found["head"].T
        return jnp.diff(logits).sum()

    in_jax = jax.jit(jax.grad(log_ratios))(particles)
    np.testing.assert_allclose(gradients, in_jax, rtol=1e-3, atol=1e-4 * np.abs(in_jax).max())
