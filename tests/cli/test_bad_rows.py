"""A production job finishes, and says which rows have no prediction and why."""

from dataclasses import replace
from pathlib import Path

import awkward as ak
import numpy as np
import pyarrow.csv
import pytest

from hepnets import muons, workflows
from hepnets.muons.tracks import MASK, MISSING_HIT, PHI, TIME

SKIP = ("--bad-rows", "skip")


def written(path="out.csv"):
    table = pyarrow.csv.read_csv(path, convert_options=pyarrow.csv.ConvertOptions(null_values=[]))
    return {name: np.array(values) for name, values in table.to_pydict().items()}


def test_bad_jets_keep_their_place_in_predictions(hepnets, demo, jet_run):
    x, rows = demo[0], np.arange(600)
    np.savez("good.npz", X=x)
    x[33, 2, 0], x[[40, 599], 0, 1] = np.nan, -999
    np.savez("some.npz", X=x, row=rows)
    np.savez("all.npz", X=x[[33, 40]], row=[600, 601])
    predict = ("predict", jet_run, "some.npz", "all.npz", "--keep", "row", "--out", "out.csv")
    assert "some.npz, row 33: a particle's pT is NaN" in (refusal := hepnets.refusal(*predict))
    assert "--bad-rows skip" in refusal
    assert not Path("out.csv").exists()

    said = hepnets(*predict, *SKIP).err
    assert "some.npz: skipped 3 rows: a particle's rapidity is a marker" in said
    assert "(rows 40, 599); a particle's pT is NaN or infinite (row 33)" in said
    assert "(5 of 602)" in said
    run = workflows.open_run(jet_run)
    expected = np.append(run.predict(run.read("good.npz"))["score_1"], [0, 0])
    expected[[33, 40, 599, 600, 601]] = np.nan
    np.testing.assert_allclose(written()["score_1"], expected, rtol=1e-5)
    assert written()["row"].tolist() == list(range(602))


def test_training_and_evaluation_leave_bad_jets_out_and_count_them(hepnets, demo):
    x, y = demo
    x[33, 2, 0], y[50] = np.nan, np.nan
    np.savez("d.npz", X=x, y=y)
    for name in ("skim_1", "skim_2"):
        np.savez(name, X=x[:0], y=y[:0])
    train = ("jets", "train", "*.npz", "--model", "linear", "--epochs", 1, "--out", "run")
    assert "--bad-rows skip" in hepnets.refusal(*train)
    assert "Bad rows left out: 2" in hepnets(*train, *SKIP).out
    record = hepnets.json("run/run.json")
    assert (sum(record["split"]["rows"].values()), record["data"][0]["bad_rows"]) == (598, 2)
    evaluate = ("evaluate", "run", "*.npz", "--out", "e")
    assert "--bad-rows skip" in hepnets.refusal(*evaluate)
    hepnets(*evaluate, *SKIP)
    assert {"jets": 598, "bad_rows": 2}.items() <= hepnets.json("e/metrics.json").items()
    assert "Bad rows left out: 2" in Path("e/report.html").read_text()


def test_a_bad_value_that_the_model_does_not_take_is_no_fault(hepnets, demo, jet_run):
    x, y = demo
    pt, eta, phi = (ak.from_regular(ak.Array(x[..., i])) for i in range(3))
    momenta = {"px": pt * np.cos(phi), "py": pt * np.sin(phi), "pz": pt * np.sinh(eta)}
    momenta |= {"energy": pt * np.cosh(eta), "dzval": pt * np.nan}
    columns = {f"part_{name}": values for name, values in momenta.items()}
    ak.to_parquet(ak.Array(columns | {"jet_label": y}), "d.parquet")
    x[5, 0, 3] = np.nan
    np.savez("d.npz", X=x, y=y)
    for name in ("d.parquet", "d.npz"):
        assert len(workflows.open_run(jet_run).read(name)) == 600
        assert "--bad-rows" in hepnets.refusal("jets", "train", name, "--out", "flow")
    assert "1,200 rows" in hepnets("predict", jet_run, "d.*", "--out", "out.csv").out
    hepnets("jets", "train", "d.parquet", "--model", "linear", "--epochs", 1, "--out", "run")


@pytest.mark.usefixtures("few_trees")
def test_muons(hepnets, muon_run):
    tracks = muons.simulate(50, seed=1, complete=True)
    expected = workflows.open_run(muon_run).predict(tracks)["pt"].copy()
    tracks.hits[3, 2, TIME], tracks.road[4, 0], tracks.truth[5, 1] = np.nan, 99, np.inf  # not taken
    tracks = replace(tracks, hits=np.hstack([tracks.hits, np.tile(MISSING_HIT, (50, 7, 1))]))
    tracks.hits[6, 8] = np.where(np.arange(7) == MASK, 0, np.nan)
    tracks.hits[[7, 20], 4] = MISSING_HIT
    muons.write(tracks, "unused.npz")
    said = hepnets("predict", muon_run, "unused.npz", "--out", "unused.csv").err
    assert "NaN for 2 rows: training saw no track with just the stations" in said
    assert "ME2 ME3 (rows 7, 20)" in said
    hepnets("evaluate", muon_run, "unused.npz", "--out", "e")

    tracks.hits[9, 2, PHI] = 9000
    muons.write(tracks, "bad.npz")
    muons.write(tracks[9], "only_bad.npz")
    Path("empty.csv").write_text((muon_run / "train.csv").read_text().partition("\n")[0])
    predict = ("predict", muon_run, "empty.csv", "bad.npz", "only_bad.npz", "--out", "out.csv")
    assert "bad.npz, row 9: Phi_2 is 9000" in hepnets.refusal(*predict)
    assert "Phi_2 is missing or out of range (row 9)" in hepnets(*predict, *SKIP).err
    expected[[7, 9, 20]] = np.nan
    np.testing.assert_allclose(written()["pt"], [*expected, np.nan], rtol=1e-5)

    with pytest.warns(match="skipped 4 rows"):
        good = muons.read(["empty.csv", "bad.npz"], bad_rows="skip")
    assert good.origins.row.tolist() == sorted(set(range(50)) - {3, 4, 6, 9})
    files = (muon_run / "train.csv", "empty.csv", "bad.npz")
    shown = hepnets("muons", "train", *files, "--model", "bdt", "--out", "bdt", *SKIP).out
    assert "Bad rows left out: 1" in shown
    hepnets("predict", "bdt", "only_bad.npz", "--out", "bdt.csv", *SKIP)
    assert np.isnan(written("bdt.csv")["pt"]).all()
