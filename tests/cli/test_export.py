import sys

import numpy as np
import pytest

from hepnets import workflows
from hepnets.cli import main
from hepnets.jets import DEMO_SAMPLE


def command(capsys, *words):
    with pytest.raises(SystemExit) as stop:
        main(["export", *map(str, words)])
    return stop.value.code or 0, "".join(capsys.readouterr())


def test_a_run_becomes_a_file_that_predicts_alike(capsys, jet_run, tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    pytest.importorskip("onnx")
    run = workflows.open_run(jet_run)
    words = (run.folder, "--to", "onnx", "--out", tmp_path / "new" / "tagger.onnx")

    status, said = command(capsys, *words)
    assert status == 0
    assert "tagger.vectors.npz" in said
    jets = run.read(DEMO_SAMPLE)[-50:]
    session = onnxruntime.InferenceSession(words[-1])
    (scores,) = session.run(["score_1"], run.predictor.inputs.batches(jets)(slice(None)))
    np.testing.assert_allclose(scores, run.predict(jets)["score_1"], atol=1e-5)

    assert "--overwrite" in command(capsys, *words)[1]
    assert command(capsys, *words, "--overwrite")[0] == 0
    assert "must end in .onnx" in command(capsys, *words[:-1], run.folder / "run.json")[1]


def test_without_the_extra_it_says_what_to_install(capsys, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    status, said = command(capsys, tmp_path, "--to", "onnx", "--out", tmp_path / "model.onnx")
    assert status == 1
    assert "pip install 'hepnets[onnx]'" in said


def test_an_unknown_format(capsys, tmp_path):
    assert "did you mean 'onnx'" in command(capsys, tmp_path, "--to", "onxx", "--out", "x")[1]


@pytest.mark.parametrize("quiet", [[], ["--quiet"]])
def test_quantize_trains_in_full_precision_with_or_without_its_bar(quiet, monkeypatch):
    def quantize(*_, options, **__):
        sys.exit((options.bfloat16, options.progress))

    monkeypatch.setattr(workflows, "quantize", quantize)
    with pytest.raises(SystemExit) as stop:
        main(["quantize", "run", "tracks.npz", "--out", "fixed", *quiet])
    assert stop.value.code == (False, not quiet)
