import importlib
from pathlib import Path

import pytest


@pytest.fixture
def validation(monkeypatch):
    """The benchmark that compares the simulator with real samples."""
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "benchmarks")
    return importlib.import_module("simulator_validation")
