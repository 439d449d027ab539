import numpy as np
import pytest

from hepnets.archs import DNN, EFN, PFN


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def jets(random):
    """(z, angles, one-hot labels) for 48 zero-padded jets, the first of them empty."""
    counts = random.integers(1, 50, 48)
    counts[0] = 0
    real = np.arange(50) < counts[:, None]
    z = random.uniform(0.01, 0.2, real.shape) * real
    angles = random.normal(0, 0.3, (*real.shape, 2)) * real[..., None]
    return z, angles, np.eye(2)[(counts > 25).astype(int)]


@pytest.fixture
def rows(random):
    """64 rows of three numbers, and the class that the first of them decides."""
    x = random.normal(size=(64, 3))
    return x, (x[:, 0] > 0).astype(int)


def _maker(cls, **defaults):
    return lambda **options: cls(defaults, summary=False, **options)


@pytest.fixture
def pfn():
    return _maker(PFN, input_dim=2, Phi_sizes=(6, 5), F_sizes=(4,))


@pytest.fixture
def efn():
    return _maker(EFN, input_dim=2, Phi_sizes=(6, 5), F_sizes=(4,))


@pytest.fixture
def dnn():
    return _maker(DNN, input_dim=3, dense_sizes=(8,))
