"""Models and runs saved in each released format still open, and predict what they did then.

The folders beside this file are never made again: a change that breaks them needs a migration.
Each model, and each result that it is held to, was written by the release of that format.

A large run is kept as a zip file of its folder. To make those compress, the muon study's networks
were trained with each large kernel fixed to a repeating pattern, and their weights were rounded to
half precision before they were saved. Reports, which nothing reads, are left out.
"""

import json
import shutil
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import hepnets
from hepnets import muons
from hepnets.archs import EFN
from hepnets.export import to_onnx
from hepnets.jets import DEMO_SAMPLE, read
from hepnets.workflows import evaluate, export, open_run

HERE = Path(__file__).parent
HAS_ONNX = find_spec("onnx") and find_spec("onnxruntime")


def named(*patterns):
    paths = sorted(path for pattern in patterns for path in HERE.glob(pattern))
    return [pytest.param(path, id=str(path.relative_to(HERE))) for path in paths]


@pytest.mark.parametrize("saved", named("*/runs/*"))
def test_runs_predict_evaluate_and_export(saved, tmp_path, monkeypatch):
    is_student = saved.stem.endswith("-student")
    if is_student:
        pytest.importorskip("alkaid")
    folder = tmp_path / "run"
    (shutil.copytree if saved.is_dir() else shutil.unpack_archive)(saved, folder)
    run, release = open_run(folder), saved.parents[1]
    task = run.record["task"]
    file = release / ("features.npz" if "mapping" in run.record["reading"] else f"{task}.npz")

    columns = run.predict(run.read(file))
    expected = np.load(folder / "expected.npz")
    assert list(columns) == expected.files
    for name, values in columns.items():
        np.testing.assert_allclose(values, expected[name], rtol=1e-3, atol=1e-5)

    if (folder / "metrics.json").exists():
        assert run.headline.rows
    evaluate(folder, file, tmp_path / "judged", progress=False)
    metrics = json.loads((tmp_path / "judged" / "metrics.json").read_text())
    assert metrics["jets" if task == "jets" else "tracks"] == len(values)
    if (release / "figures.json").exists():
        figures = json.loads((release / "figures.json").read_text())[saved.stem]
        assert {name: metrics[name] for name in figures} == pytest.approx(figures, 1e-3, 1e-4)

    # An export raises unless what it writes agrees with the run.
    if is_student:
        monkeypatch.setenv("PATH", "")  # without Verilator and Yosys, which take long
        export(folder, "verilog", tmp_path / "project")
        written = json.loads((tmp_path / "project" / "firmware.json").read_text())
        assert written["stages"] == run.record["firmware"]["stages"]
    elif HAS_ONNX and run.record["model"] != "bdt":
        export(folder, "onnx", tmp_path / "model.onnx")
        assert set(columns) <= set(np.load(tmp_path / "model.vectors.npz"))


def inputs_and_output(path):
    *inputs, output = np.load(path.with_suffix(".npz")).values()
    return inputs if len(inputs) > 1 else inputs[0], output


@pytest.mark.parametrize("path", named("*/archs/*.keras", "*/archs/*.zip"))
def test_architectures(path, tmp_path):
    model, (inputs, output) = hepnets.load_model(path), inputs_and_output(path)
    np.testing.assert_allclose(model.predict(inputs), output, atol=1e-5)
    if path.suffix == ".keras" and HAS_ONNX:
        to_onnx(model, tmp_path / "model.onnx", examples=inputs)
        vectors = np.load(tmp_path / "model.vectors.npz")
        np.testing.assert_allclose(vectors["output"], output, atol=1e-5)


@pytest.mark.parametrize("name", ["efn.weights.h5", "efn.keras"])
def test_weights_of_format_1_fit_an_architecture_built_anew(name):
    sizes = {"input_dim": 2, "Phi_sizes": (4,), "F_sizes": (4,), "num_global_features": 2}
    efn = EFN(sizes, Phi_acts="PReLU", summary=False)
    efn.load_weights(HERE / "1" / "archs" / name)
    inputs, output = inputs_and_output(HERE / "1" / "archs" / "efn")
    np.testing.assert_allclose(efn.predict(inputs), output, atol=1e-5)


@pytest.mark.parametrize("name", ["muons.csv", "muons.parquet"])
def test_tables_of_tracks_of_format_1(name):
    table, raw = (muons.read(HERE / "1" / file) for file in (name, "muons.npz"))
    np.testing.assert_allclose(table.slot_hits(5), raw.slot_hits(5), rtol=1e-6)
    np.testing.assert_allclose(table.pt_gev, raw.pt_gev, rtol=1e-6)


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
