"""The pT word is CMS's: (word - 1) × 0.5 GeV, and 0 for no muon."""

from pathlib import Path

import numpy as np
import pytest

from hepnets.muons.firmware import pt_word
from hepnets.muons.firmware.ports import MuonPorts
from hepnets.muons.judging import trigger
from hepnets.workflows import export, open_run

FORMAT_1 = Path(__file__).parents[2] / "formats" / "1"


def test_words_decode_as_in_cms():
    columns = MuonPorts([]).decode(np.array([[0, 45], [1, 511], [0, 1], [1, 0]], np.int16))
    np.testing.assert_array_equal(columns["pt"], [22, 255, 0, np.nan])
    np.testing.assert_array_equal(columns["charge"], [1, -1, 1, np.nan])


@pytest.mark.parametrize("scale", [0.97, 0.98, 0.99, 1.0])
def test_a_word_begins_at_the_working_point(scale):
    random = np.random.default_rng(0)

    def measured(count):
        true_gev = 1 / random.uniform(1 / 64, 1 / 8, count)
        return true_gev, scale * true_gev * random.lognormal(0, 0.25, count)

    start, table = pt_word.table(pt_word.working_cuts(*measured(400_000)))
    true_gev, predicted_gev = measured(1_000_000)
    cells = np.floor((np.log2(predicted_gev) - start) * 64).astype(int)
    read_gev = (table[cells.clip(0, 511)] - 1) / 2
    window = read_gev[trigger.at_threshold(true_gev, 22)]
    assert 0.9 <= np.mean(window >= trigger.working_cut(window)) < 0.907
    np.testing.assert_allclose(read_gev, predicted_gev.clip(1, 255), rtol=0.012, atol=0.5)
    assert (np.diff(table) >= 0).all()
    assert table[[0, -1]].tolist() == [3, 511]


def test_few_tracks_move_no_edge():
    assert pt_word.working_cuts(*np.random.default_rng(0).uniform(2, 70, (2, 5000))) == {}


def test_a_student_of_format_1_is_exported_with_cmss_word(tmp_path, monkeypatch):
    pytest.importorskip("hgq")
    folder = FORMAT_1 / "runs" / "compact-student"
    monkeypatch.setenv("PATH", "")  # without Verilator and Yosys, which take long
    export(folder, "verilog", tmp_path)
    lines = (tmp_path / "test/expected.hex").read_text().splitlines()
    charge, pt = np.transpose([[int(word, 16) for word in line.split()] for line in lines])

    student = open_run(folder).predictor
    old_charge, old_pt = student.logic.predict(student.examples.astype(float)).T
    np.testing.assert_array_equal(charge[: len(old_pt)], old_charge)
    np.testing.assert_array_equal((pt[: len(old_pt)] - 1) / 2, (old_pt / 2).clip(max=255))
    assert {0, 511} <= set(pt)
