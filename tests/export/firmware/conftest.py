import pytest

from hepnets import jets, muons


@pytest.fixture(scope="session")
def tracks():
    return muons.simulate(6000, seed=3)


@pytest.fixture(scope="session")
def some_jets():
    return jets.read(jets.DEMO_SAMPLE)[:300]
