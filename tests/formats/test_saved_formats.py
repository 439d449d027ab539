"""Models and runs saved in each released format still open, and predict what they did then.

The folders beside this file are never made again: a change that breaks them needs a migration.
"""

from pathlib import Path

import numpy as np
import pytest

import hepnets
from hepnets.workflows import open_run

HERE = Path(__file__).parent


def named(pattern):
    return [pytest.param(p, id=str(p.relative_to(HERE))) for p in sorted(HERE.glob(pattern))]


@pytest.mark.parametrize("folder", named("*/runs/*"))
def test_runs(folder):
    if (folder / "model" / "student.json").exists():
        pytest.importorskip("alkaid")
    run = open_run(folder)
    columns = run.predict(run.read(folder.parents[1] / f"{run.task.name}.npz"))
    expected = np.load(folder / "expected.npz")
    assert list(columns) == expected.files
    for name, values in columns.items():
        np.testing.assert_allclose(values, expected[name], rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("path", named("*/archs/*.keras"))
def test_architectures(path):
    saved = np.load(path.with_suffix(".npz"))
    np.testing.assert_allclose(
        hepnets.load_model(path).predict(saved["x"]), saved["output"], atol=1e-5
    )
