import sys
from pathlib import Path

import pytest
from hypothesis import settings

import hepnets  # noqa: F401  (selects the backend before any test imports Keras)

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


def _seed():
    """Each fixture and test draws the same weights and batches, whatever ran before it."""
    if "keras" in sys.modules:
        sys.modules["keras"].utils.set_random_seed(0)


@pytest.hookimpl(tryfirst=True)
def pytest_fixture_setup():
    _seed()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_call():
    _seed()


@pytest.fixture(scope="session")
def reference():
    """The folder of third-party reference files, which is not part of the project."""
    folder = Path(__file__).parents[2] / "shared" / "reference"
    if not folder.is_dir():
        pytest.skip("the third-party reference files (../shared/reference) are absent")
    return folder
