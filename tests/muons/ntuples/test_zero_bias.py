from pathlib import Path
from types import SimpleNamespace

import awkward as ak
import numpy as np
import pytest
import uproot

from hepnets import InputError, muons
from hepnets.data import blocks
from hepnets.muons import task
from hepnets.muons.judging.deployed import NOMINAL_CUTS
from hepnets.training.scanning import scanned

FILE = Path(__file__).with_name("flat_2017.root")


def test_each_event_counts_once_and_empty_ones_too(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 10_000)
    (copy := tmp_path / "copy.root").write_bytes(FILE.read_bytes())
    data = task.stream([FILE, copy], True, {"zero_bias": 2000}, {})
    model = SimpleNamespace(predict=lambda tracks: {"pt": tracks.trigger_pt_gev / 6})
    digest, columns = scanned(model, data, lambda block: task.digest(model, block))
    metrics = task.judge(digest, columns, NOMINAL_CUTS)

    tree = uproot.open({FILE: "ntuple/tree"}).arrays()
    is_used = (tree.trk_BX == 0) & (tree.trk_mode != tree.trk_mode_neighbor)
    is_single = is_used & (tree.trk_mode >= 11) & (tree.trk_mode != 12)

    def khz(tracks, cut):
        return ak.mean(ak.any(tracks & (tree.trk_pt >= cut), axis=1)) * 11.2456 * 2000

    assert metrics["events"] == 120 and ak.any(ak.num(tree.trk_pt) == 0)
    assert metrics["deployed_khz"] == pytest.approx(khz(is_used, 22))
    assert metrics["rate_khz"] == pytest.approx(khz(is_used, 6 * 22))
    assert metrics["rate_ratio"] == pytest.approx(khz(is_used, 6 * 22) / khz(is_used, 22))
    expected = [khz(is_single, 6 * pt) for pt in NOMINAL_CUTS["threshold_gev"]]
    np.testing.assert_allclose(metrics["zero_bias"]["single_muon"]["rate_khz"], expected)
    assert "deployed" in task.headline(metrics)["22 GeV rate (kHz)"]
    (section,) = task.sections(digest, {"net": SimpleNamespace(metrics=metrics)})
    assert len(section.items) == 4


def test_a_rate_needs_events_and_bunches(tmp_path):
    muons.write(muons.read(FILE), path := tmp_path / "tracks.npz")
    with pytest.raises(InputError, match=r"tracks\.npz: holds tracks alone"):
        task.stream(path, True, {"zero_bias": 2000}, {})
    for bunches in (0, 4000, True, 2.5):
        with pytest.raises(InputError, match="number of colliding bunches"):
            task.stream(FILE, True, {"zero_bias": bunches}, {})
    with pytest.raises(InputError, match="of evaluate alone"):
        task.recorded({"zero_bias": 2000}, {})
