"""Data in other units are refused, and an ordinary shift is shown."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from hepnets import InputError, jets, muons, workflows
from hepnets.muons.tracks import PHI
from hepnets.workflows.ranges import SAMPLE_ROWS, RangeCheck, Thinned
from hepnets.workflows.tasks import find_task


@pytest.mark.parametrize("factor", [1000, 0.001])
def test_momenta_in_other_units(hepnets, demo, jet_run, factor):
    x, y = demo
    np.savez("a.npz", X=x[:300], y=y[:300])
    np.savez("b.npz", X=x[300:] * [factor, 1, 1, 1], y=y[300:])
    linear = ("jets", "train", "--model", "linear", "--out", "run")
    for words in (
        ("predict", jet_run, "a.npz", "b.npz", "--out", "out.csv"),
        ("evaluate", jet_run, "b.npz", "--out", "e"),
        (*linear, "a.npz", "b.npz"),
        (*linear, "a.npz", "--test", "b.npz"),
    ):
        assert "b.npz: particle pT [GeV] is typically" in hepnets.refusal(*words)
    assert sorted(path.name for path in Path().iterdir()) == ["a.npz", "b.npz"]
    with pytest.raises(InputError, match=r"b\.npz: .* another unit"):
        workflows.open_run(jet_run).predict(jets.read("*.npz"))
    hepnets("predict", jet_run, "b.npz", "--out", "out.csv", "--ignore-ranges")


@pytest.mark.parametrize("count", [1, 139])
def test_muon_phi_in_degrees(hepnets, muon_run, count):
    tracks = muons.simulate(count, seed=1, pt_range=(2, 5), complete=True)
    tracks.hits[..., PHI] /= 60
    muons.write(tracks, "degrees.npz")
    refusal = hepnets.refusal("predict", muon_run, "degrees.npz", "--out", "out.csv")
    assert "degrees.npz: hit φ [1/60°] is typically" in refusal


def test_other_muons_are_the_same_quantities(muon_run):
    run = workflows.open_run(muon_run)
    for pt_range in ((2, 2.5), (500, 7000)):
        tracks = muons.simulate(300, seed=2, pt_range=pt_range)
        for rows in (tracks, *(tracks[row] for row in range(300))):
            run.range_check.refuse_other_units(rows, run.record["inputs"])


def test_an_ordinary_shift_is_shown(hepnets, demo, jet_run):
    x, y = demo
    np.savez("same.npz", X=x[::-1], y=y[::-1])
    assert "Shifted" not in hepnets("evaluate", jet_run, "same.npz", "--out", "same").out
    np.savez("harder.npz", X=x * [1.5, 1, 1, 1], y=y)
    shown = hepnets("evaluate", jet_run, "harder.npz", "--out", "e").out
    assert re.search(r"Shifted from the training: .*jet pT \[GeV\] from 52\d", shown)
    inputs = hepnets.json("e/metrics.json")["inputs"]
    assert inputs["jet pT [GeV]"]["judged"][1] == pytest.approx(1.5 * 523, rel=0.01)
    assert abs(inputs["particles in a jet"]["shift"]) < 0.1
    assert "Inputs beside the training" in Path("e/report.html").read_text()


def test_a_long_tailed_feature_in_centimetres():
    sample, random = jets.read(jets.DEMO_SAMPLE)[:2000], np.random.default_rng(0)
    has_track = np.isin(sample.particle_type, (2, 3))
    d0_mm = (0.03 * random.standard_cauchy(len(has_track)) * has_track).astype(np.float32)
    inputs = RangeCheck(find_task("jets").quantities, {"d0"})

    def scaled(factor):
        return replace(sample, particle_features={"d0": d0_mm * factor, "unused": d0_mm * 1e6})

    ranges = inputs.ranges(scaled(1)[:1000])
    for factor in (0.4, 1, 3):
        inputs.refuse_other_units(scaled(factor)[1000:], ranges)
    for row in range(1000, 1300):
        inputs.refuse_other_units(scaled(1)[row], ranges)
    with pytest.raises(InputError, match="particle feature d0 is typically"):
        inputs.refuse_other_units(scaled(0.1)[1000:], ranges)


def test_the_sample_of_a_stream_is_fair_and_bounded():
    tracks, sample = muons.simulate(1000, seed=1), Thinned()
    for number in range(100):
        sample.add(replace(tracks, kept={"block": np.full(1000, number)}))
    blocks = sample.rows.kept["block"]
    assert SAMPLE_ROWS / 3 < len(blocks) <= SAMPLE_ROWS
    assert blocks.mean() == pytest.approx(49.5, abs=2)


def test_a_misaligned_station_is_shown(hepnets, muon_run):
    tracks = muons.simulate(2000, seed=3, complete=True)
    tracks.hits[:, 4, PHI] += 15
    muons.write(tracks, "moved.npz")
    shown = hepnets("evaluate", muon_run, "moved.npz", "--out", "e").out
    assert re.search(
        r"Shifted from the training: Δφ from ME3 to ME4 \S+ from \S+ to 1[45]\S*\n", shown
    )
