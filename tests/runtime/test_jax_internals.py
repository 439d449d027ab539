import os

import jax.numpy as jnp
import pytest

from hepnets.layers.sets import pack
from hepnets.layers.sets.particles import PaddedParticles
from hepnets.runtime import forks, jax_internals
from hepnets.training import cluster


@pytest.mark.parametrize("name", jax_internals.HOMES)
def test_jax_has_not_moved(name):
    assert jax_internals.find(name), f"{name} has left {jax_internals.HOMES[name]}"


def test_jax_still_has_the_store_and_says_that_it_has_started():
    assert hasattr(jax_internals.find("global_state"), "client")
    jnp.zeros(())
    assert forks._has_jax_started()


@pytest.fixture
def moved(monkeypatch):
    for name, home in zip(jax_internals.HOMES, ["jax", "jax.gone"] * 9, strict=False):
        monkeypatch.setitem(jax_internals.HOMES, name, home)
    jax_internals.find.cache_clear()
    yield
    jax_internals.find.cache_clear()


def test_without_them_there_are_public_paths(moved, monkeypatch):
    assert isinstance(pack([jnp.ones((70, 90, 1))], jnp.ones((70, 90), bool)), PaddedParticles)
    assert not forks._has_jax_started()
    monkeypatch.setattr(cluster, "size", lambda: 2)
    assert cluster.exchange({"φ": [1.5, None]}) == [{"φ": [1.5, None]}]


@pytest.mark.parametrize(
    ("nodes", "first"),
    [("a1", "a1"), ("a1,b[2-3]", "a1"), ("n[07,09-11],b", "n07"), ("r[1-2]n[03-04].x", "r1n03.x")],
)
def test_slurms_first_node_coordinates(monkeypatch, nodes, first):
    job = {"JOB_ID": "4097", "STEP_NODELIST": nodes, "NTASKS": "4", "PROCID": "0", "LOCALID": "0"}
    monkeypatch.setattr(os, "environ", {f"SLURM_{name}": value for name, value in job.items()})
    assert cluster.Hosts.from_slurm().coordinator == f"{first}:61441"
