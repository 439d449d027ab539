"""The checks of a project, on the smallest of jet students. Its weights are random."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("hgq")

import keras

from hepnets.errors import InputError
from hepnets.export.firmware import hls, synthesis, verilog
from hepnets.export.firmware.logic import simulate, stages, traced
from hepnets.export.firmware.project import write_project
from hepnets.export.firmware.student import Student
from hepnets.jets.firmware import circuits as jet_circuits
from hepnets.jets.firmware.ports import JetPorts

PORTS = JetPorts(["gluon", "quark"], particles=2)


@pytest.fixture(scope="module")
def student(some_jets):
    keras.utils.set_random_seed(2)
    model = jet_circuits.pfn(PORTS, phi_sizes=[3], f_sizes=[3]).model
    # Finer than its input and often saturated, which hls4ml on its own gets wrong.
    first = next(layer for layer in model.layers if layer.trainable_weights)
    for weight in first.iq.trainable_weights:
        weight.assign(np.full(weight.shape, {"i": 1, "f": 6}[weight.name]))
    return Student("pfn-fixed", PORTS, traced(model), PORTS.encode(some_jets), model)


@pytest.fixture
def without_tools(monkeypatch):
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda name: which(name) if name == "g++" else None)


def write(student, to, out, overwrite=False):
    curve = {
        "quality": "AUC",
        "teacher": None,
        "max_luts": 9,
        "points": [{"estimated_luts": 5, "quality": 0.5}],
    }
    write_project(student, {"firmware": {}, "trade_off": curve}, to, out, overwrite)


@pytest.mark.drawn
def test_without_the_tools_the_project_says_so(student, tmp_path, without_tools):
    out = tmp_path / "project"
    write(student, "verilog", out)
    figures = json.loads((out / "firmware.json").read_text())
    assert "interpreter" in figures["checked_with"]
    assert "luts" not in figures
    assert synthesis.luts_of(figures) > 0

    (out / "notes.txt").write_text("mine")
    write(student, "verilog", out, overwrite=True)
    assert (out / "notes.txt").read_text() == "mine"
    with pytest.raises(InputError, match="not empty"):
        write(student, "verilog", tmp_path, overwrite=True)


def test_a_graph_that_differs_from_the_model_leaves_no_project(student, tmp_path):
    negated = student.logic._replace(out_negs=[not student.logic.out_negs[0]])
    with pytest.raises(InputError, match="differs"):
        write(replace(student, logic=negated), "verilog", tmp_path / "project")
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(not shutil.which("verilator"), reason="needs Verilator")
def test_the_test_bench_finds_one_wrong_bit(student, tmp_path):
    expected = simulate(student.logic, student.examples)
    assert expected.min() < 0 or expected.max() > 0
    expected[-1] ^= 1
    verilog.write_sources(student.logic, PORTS, tmp_path)
    verilog.write_test_bench(tmp_path, PORTS, stages(student.logic), student.examples, expected)
    with pytest.raises(InputError, match=" 1 of 300 vectors differ"):
        verilog.run_test_bench(tmp_path)


@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")
def test_hls_of_a_saved_student(student, some_jets, tmp_path, without_tools):
    student.save(tmp_path)
    loaded = Student.load(JetPorts, tmp_path)
    write(loaded, "hls", tmp_path / "project")
    assert (tmp_path / f"project/firmware/{hls.TOP}.cpp").is_file()
    answers = np.loadtxt(tmp_path / "project/tb_data/tb_output_predictions.dat")
    assert len(answers) >= 10_000
    assert len(np.unique(answers)) > 20
    np.testing.assert_array_equal(answers[:300], student.predict(some_jets)["logit_1_word"])


@pytest.mark.parametrize("progress", [True, False])
def test_synthesis_shows_itself_unless_quiet(student, monkeypatch, capsys, progress):
    monkeypatch.setattr(shutil, "which", lambda name: name)
    monkeypatch.setattr(synthesis, "_synthesised", lambda folder: {"luts": 1234})
    assert synthesis.resources(student.logic, PORTS, progress=progress)["luts"] == 1234
    assert ("1,234 LUTs" in capsys.readouterr().err) == progress
