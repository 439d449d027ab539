import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from hepnets import InputError
from hepnets.jets import DEMO_SAMPLE, generate, read
from hepnets.jets.features import observables

needs_pythia = pytest.mark.skipif(not find_spec("pythia8mc"), reason="the pythia extra is absent")


@pytest.fixture(scope="module")
def top():
    return generate("top", 81, seed=3, workers=1, progress=False)


@needs_pythia
def test_top_jets_are_balanced_shuffled_and_as_heavy_as_a_top(top):
    assert (top.class_names, np.bincount(top.labels).tolist()) == (("QCD", "top"), [41, 40])
    assert np.count_nonzero(np.diff(top.labels)) > 20
    shapes = observables(top)
    assert 549 < shapes["pt_gev"].min() < shapes["pt_gev"].max() < 651
    assert np.median(shapes["mass_gev"][top.labels == 1]) == pytest.approx(173, abs=10)
    assert np.median(shapes["mass_gev"][top.labels == 0]) < 120
    assert np.unique(top.groups, return_counts=True)[1].max() == 2


@needs_pythia
def test_an_unguarded_script_on_two_cores_writes_the_same_jets(top, tmp_path):
    script = "from hepnets.jets import generate\ngenerate('top', 81, seed=3, workers=2, out='t')"
    (tmp_path / "script.py").write_text(script)
    subprocess.run([sys.executable, "script.py"], cwd=tmp_path, check=True, capture_output=True)
    written = read(tmp_path / "t")
    for name in ("offsets", "pt_gev", "phi", "pdg_id", "labels", "class_names", "groups"):
        assert np.array_equal(getattr(written, name), getattr(top, name))


@needs_pythia
def test_quark_and_gluon_jets_pass_their_cuts_and_follow_the_seed():
    first, second = (generate("qg", 4, seed=seed, workers=1, progress=False) for seed in (0, 1))
    assert observables(first)["pt_gev"] == pytest.approx(525, abs=25.1)
    assert not np.isin(np.abs(first.pdg_id), [12, 14, 16]).any()
    assert set(first.pt_gev).isdisjoint(second.pt_gev)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pythia8mc", None)
    with pytest.raises(InputError, match=r"hepnets\[pythia\]"):
        generate()


@pytest.mark.parametrize("bad", [{"process": "tpo"}, {"jets": 0}, {"seed": -1}, {"workers": 0}])
def test_a_bad_argument_is_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        generate(**bad)


def test_the_demo_sample_resembles_the_published_jets():
    jets = read(DEMO_SAMPLE)
    assert DEMO_SAMPLE.stat().st_size <= 3_000_000
    means = [jets.counts[jets.labels == label].mean() for label in (0, 1)]
    assert means == pytest.approx([53, 33], abs=1.5)
    assert roc_auc_score(jets.labels, -jets.counts) == pytest.approx(0.84, abs=0.015)
