"""Models and runs saved in each released format still open, and predict what they did then.

The folders beside this file are never made again: a change that breaks them needs a migration.
"""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import hepnets
from hepnets.jets import DEMO_SAMPLE, read
from hepnets.workflows import open_run

HERE = Path(__file__).parent


def named(pattern):
    return [pytest.param(p, id=str(p.relative_to(HERE))) for p in sorted(HERE.glob(pattern))]


@pytest.mark.parametrize("folder", named("*/runs/*"))
def test_runs(folder):
    if (folder / "model" / "student.json").exists():
        pytest.importorskip("alkaid")
    run = open_run(folder)
    columns = run.predict(run.read(folder.parents[1] / f"{run.task.NAME}.npz"))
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


def test_a_flow_of_format_1_refuses_a_detectors_codes():
    run = open_run(HERE / "1" / "runs" / "flow")
    jets = run.read(DEMO_SAMPLE)[:110]
    for row in range(100):
        run.predictor.inputs.taken(jets[row : row + 3], "flow")
    coarse = np.select([abs(jets.pdg_id) == code for code in (321, 2212)], [211, 211], jets.pdg_id)
    with pytest.raises(hepnets.InputError, match="coded in another way"):
        run.predict(replace(jets, pdg_id=coarse))


def test_a_run_of_format_1_reads_and_judges_as_it_was_trained(tmp_path):
    """Format 1 dropped a mapping's class names for --label, and never balanced."""
    folder = shutil.copytree(HERE / "1" / "runs" / "efn", tmp_path / "run")
    particles = {"pt": "X[0]", "rapidity": "X[1]", "phi": "X[2]"}
    mapping = {"class_names": ["a", "b"], "particles": particles}
    reading = {"mapping": mapping, "label": "y", "max_particles": 5}
    record = json.loads((folder / "run.json").read_text()) | {"reading": reading}
    (folder / "run.json").write_text(json.dumps(record))
    run = open_run(folder)
    judged = run.judge(run.read(HERE / "1" / "jets.npz", labelled=True))
    assert (judged.metrics["balance"], judged.metrics["features"]) == ("none", [])
    uncut = run.predict(read(HERE / "1" / "jets.npz"))
    np.testing.assert_array_equal(uncut["score_1"], judged.columns["score_1"])
