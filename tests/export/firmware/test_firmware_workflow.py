"""From a run to firmware, as a user does it, with one small design."""

import json
import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest

from hepnets import jets, muons, workflows
from hepnets.cli import main
from hepnets.errors import InputError
from hepnets.muons.alignment.offsets import SHAPE, Alignment
from hepnets.workflows import quantization
from hepnets.workflows.jobs import Job
from hepnets.workflows.samples import Sample

pytest.importorskip("hgq")

from hepnets.export.firmware import fitting, verilog
from hepnets.export.firmware.students import Plan

TRACKS, BUDGET = 12_000, 9000
DIVISION = workflows.Division(0.15, 0.2, split_seed=4)


def quickly(epochs):
    return workflows.TrainingOptions(epochs=epochs, progress=False)


def command(*words):
    with pytest.raises(SystemExit) as stop:
        main([str(word) for word in words])
    assert not stop.value.code


def read_hex(path):
    return np.loadtxt(path, int, converters=lambda text: int(text, 16))


@pytest.fixture(scope="module")
def teacher(tmp_path_factory):
    folder = tmp_path_factory.mktemp("firmware")
    muons.simulate_to_file(folder / "tracks.npz", TRACKS, seed=0)
    return workflows.train(
        "muons", folder / "tracks.npz", folder / "run", options=quickly(12), division=DIVISION
    )


@pytest.fixture(scope="module")
def data(teacher):
    return teacher.folder.parent / "tracks.npz"


@pytest.fixture(scope="module")
def quantized(teacher, data):
    out = teacher.folder.parent / "quantized"
    options = ["--set", "widths=[6]", "--epochs", 60, "--max-luts", BUDGET, "--quiet"]
    command("quantize", teacher.folder, data, "--out", out, *options)
    return workflows.open_run(out)


@pytest.mark.drawn
def test_from_a_run_to_verilog(quantized, teacher, data, tmp_path, monkeypatch):
    """One test, since each parallel worker would train and synthesise the design anew."""
    tracks = quantized.read(data, labelled=True)
    columns = quantized.predict(quantized.stream(data))
    taught = teacher.predict(tracks)
    assert np.nanmedian(np.abs(np.log(columns["pt"] / taught["pt"]))) < 0.15
    assert np.mean(columns["charge"] == np.sign(tracks.q_over_pt)) > 0.9
    for layer in quantized.predictor.keras_model().layers:
        if layer.trainable_weights:  # its weights have settled on their rounded values
            steps = (layer.kernel - layer.qkernel) * 2**layer.kq.quantizer.f
            assert np.median(np.abs(steps)) < 0.1
    assert quantized.record["split"] == teacher.record["split"]
    assert len(quantized.record["trade_off"]["points"]) > 5
    check_that_its_config_repeats_the_plan(quantized, tmp_path, monkeypatch)
    assert "without timing closure" in (quantized.folder / "report.html").read_text()

    out = tmp_path / "project"
    command("export", quantized.folder, "--to", "verilog", "--out", out)
    inputs, expected = read_hex(out / "test/inputs.hex"), read_hex(out / "test/expected.hex")
    assert len(np.unique(inputs, axis=0)) >= 10_000
    # The vectors that the hardware must reproduce hold what `predict` gives for real tracks.
    answers = dict(zip(map(bytes, inputs.astype(np.int16)), expected.tolist(), strict=True))
    words = quantized.predictor.ports.encode(tracks)
    rows = [row for row in range(len(tracks)) if bytes(words[row]) in answers]
    assert len(rows) > 1000
    assert [answers[bytes(words[row])] for row in rows] == [
        [columns["charge_word"][row], columns["pt_word"][row]] for row in rows
    ]
    assert "| me11_phi | 13 |" in (out / "README.md").read_text()

    figures = json.loads((out / "firmware.json").read_text())
    assert 1 < figures["stages"] <= 18
    if shutil.which("yosys"):
        assert 500 < figures["luts"] <= BUDGET
        assert figures["flip_flops"] > 100
        assert figures["dsps"] == 0
    if verilog.verilator_version():
        assert figures["checked_with"].startswith("Verilator")
    with pytest.raises(InputError, match="--overwrite"):
        workflows.export(quantized.folder, "verilog", out)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"student": "pfn"}, "unknown student 'pfn'"),
        ({"settings": {"width": 3}}, "did you mean 'widths'"),
        ({"settings": {"widths": [0]}}, "widths must be"),
        ({"max_luts": 100}, "max_luts must be at least 2,000"),
    ],
)
def test_mistakes_are_named(teacher, data, tmp_path, arguments, message):
    with pytest.raises(InputError, match=message):
        workflows.quantize(teacher.folder, data, tmp_path / "out", **arguments)
    assert not (tmp_path / "out").exists()


def check_that_its_config_repeats_the_plan(quantized, tmp_path, monkeypatch):
    """No test of its own, for which another worker might train the student again."""

    def stop(plan, teacher, train, validation, options):
        assert plan.settings | {"max_luts": plan.max_luts} == quantized.record["settings"]
        assert options.epochs == quantized.record["options"]["epochs"]
        raise SystemExit(0)

    monkeypatch.setattr("hepnets.export.firmware.fitting.train_student", stop)
    command("quantize", "--config", quantized.folder / "config.toml", "--out", tmp_path / "again")


def test_the_teacher_is_never_replaced(teacher, data):
    with pytest.raises(InputError, match="teacher's own folder"):
        workflows.quantize(teacher.folder, data, teacher.folder, overwrite=True)


def test_the_teachers_rows_are_not_split_anew_in_memory(teacher, data, tmp_path):
    with pytest.raises(InputError, match=r"give the teacher's file tracks\.npz itself"):
        workflows.quantize(teacher.folder, muons.read(data), tmp_path / "out")


def test_the_student_never_sees_the_teachers_test_rows(teacher, data, tmp_path, monkeypatch):
    seen = []

    def record_rows(plan, predictor, train, validation, options):
        seen.extend([*train.origins.row, *validation.origins.row])
        raise KeyboardInterrupt

    monkeypatch.setattr(fitting, "train_student", record_rows)
    with pytest.raises(KeyboardInterrupt):
        workflows.quantize(teacher.folder, data, tmp_path / "out")
    held_out = (
        Sample.read(teacher.task, data, {}, DIVISION, tmp_path, Job("", {}, quickly(1), ()))
        .test.load()
        .origins.row
    )
    assert sorted([*seen, *held_out]) == list(range(TRACKS))


def test_an_aligned_teacher_hands_on_its_offsets_and_its_detector(tmp_path, monkeypatch):
    muons.simulate_to_file(file := tmp_path / "run2.npz", 1000, seed=0, detector="run2")
    run = workflows.train("muons", file, tmp_path / "run", options=quickly(1))
    terms = np.zeros(SHAPE)
    terms[:, 2, :, 0] = 50
    aligned = replace(run, predictor=run.predictor.aligned(Alignment(terms), 0.0))
    seen = []

    def record(plan, predictor, train, validation, options):
        seen.extend([plan.ports, train, validation])
        raise KeyboardInterrupt

    monkeypatch.setattr(quantization, "open_run", lambda folder: aligned)
    monkeypatch.setattr(fitting, "train_student", record)
    with pytest.raises(KeyboardInterrupt):
        workflows.quantize(run.folder, file, tmp_path / "out")
    ports, *sets = seen
    assert (ports.words, ports.offsets) == ("trigger", terms.tolist())
    for tracks in sets:
        me2, me3 = tracks.hits[np.isin(tracks.combination // 4, (3, 7)), 2:4, 0].T
        assert np.median(me2 - me3) == pytest.approx(50, abs=5)


@pytest.mark.usefixtures("few_trees")
def test_the_teachers_test_file_is_refused(data, tmp_path):
    muons.simulate_to_file(tmp_path / "small.npz", 300, seed=1)
    division = workflows.Division(test_files=data)
    workflows.train(
        "muons", tmp_path / "small.npz", tmp_path / "run", model="bdt", division=division
    )
    with pytest.raises(InputError, match=r"tracks\.npz is the teacher's test file"):
        workflows.quantize(tmp_path / "run", data, tmp_path / "out", student="compact")


def test_a_floating_point_model_is_refused_by_its_layer(teacher, tmp_path):
    with pytest.raises(InputError, match=r"'differences' \(FoldedDifferences\).*hepnets quantize"):
        workflows.export(teacher.folder, "verilog", tmp_path / "out")
    workflows.train("jets", jets.DEMO_SAMPLE, tmp_path / "run", model="linear", options=quickly(1))
    with pytest.raises(InputError, match=r"linear cannot.*layer.*Squash.*--student pfn or efn"):
        workflows.quantize(tmp_path / "run", jets.DEMO_SAMPLE, tmp_path / "out")
    with pytest.raises(InputError, match="leave out --split-by"):
        other = {"student": "pfn", "reading": {"split_by": "event"}}
        workflows.quantize(tmp_path / "run", jets.DEMO_SAMPLE, tmp_path / "out", **other)


def test_the_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "alkaid", None)
    with pytest.raises(InputError, match=r"pip install 'hepnets\[fpga\]'"):
        workflows.quantize("run", "tracks.npz", tmp_path)


def test_a_student_that_is_too_large_is_trained_on_with_a_lower_aim(teacher, data, monkeypatch):
    trainings, sizes = [], iter([2 * BUDGET, BUDGET])

    def record(model, train, validation, recipe, options):
        trainings.append((options.epochs, recipe.steer.aim_luts, recipe.steer.start_factor))

    monkeypatch.setattr(fitting, "fit_network", record)
    monkeypatch.setattr(fitting, "resources", lambda *_, **__: {"luts": next(sizes)})
    students, settings = teacher.task.students(), {"widths": [2]}
    plan = Plan.checked(students, teacher.predictor, "compact", None, settings, BUDGET)
    tracks = teacher.read(data, labelled=True)[:500]
    fitting.train_student(plan, teacher.predictor, tracks, tracks, quickly(10))
    aim = trainings[0][1]
    assert aim == pytest.approx(BUDGET, rel=0.05)
    assert trainings == [(10, aim, 3), (2, pytest.approx(0.48 * aim), 1)]
