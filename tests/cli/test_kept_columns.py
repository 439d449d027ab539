"""Columns copied beside the predictions come out as they went in."""

import csv
import datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import uproot

from hepnets import InputError, jets, muons

MOMENT = datetime.datetime(2018, 7, 1, 12, 30)
CELLS = {
    "event": pa.array([2**63 + 1, 5, 7], pa.uint64()),
    "run": pa.array([2**53 + 1, -1, 0]),
    "small": pa.array([1, 2, 3], pa.int8()),
    "flag": pa.array([True, False, True]),
    "half": pa.array(np.array([0.1, 2, 3], "f2")),
    "double": pa.array([0.1, 1e-300, 3]),
    "name": pa.array(["", "µ", "longer"]),
    "category": pa.array(["a", "b", "a"]).dictionary_encode(),
    "digest": pa.array([b"\xff\x00", b"", b"a"]),
    "price": pa.array([Decimal("1.10"), Decimal("22.00"), Decimal("3333.30")]),
    "time": pa.array([MOMENT] * 3),
    "zoned": pa.array([MOMENT] * 3, pa.timestamp("us", "+02:00")),
    "day": pa.array([MOMENT.date()] * 3),
}


def jet_table(x, columns):
    pt, eta, phi = x[: len(next(iter(columns.values()))), :, :3].transpose(2, 0, 1)
    four = {"px": np.cos(phi), "py": np.sin(phi), "pz": np.sinh(eta), "energy": np.cosh(eta)}
    return pa.table({f"part_{name}": list(pt * v) for name, v in four.items()} | columns)


@pytest.mark.parametrize("task", ["jets", "muons"])
def test_every_type_with_and_without_nulls(hepnets, demo, request, task, monkeypatch):
    monkeypatch.setattr("hepnets.data.blocks.BLOCK_BYTES", 1)
    kept = {name: cells.take([0, 1, None, 2]) for name, cells in CELLS.items()}
    table = jet_table(demo[0], kept)
    if task == "muons":
        muons.simulate_to_file("in.parquet", 4)
        table = pa.table(pq.read_table("in.parquet").to_pydict() | kept)
    pq.write_table(table, "in.parquet")
    run = request.getfixturevalue(f"{task[:-1]}_run")
    hepnets("predict", run, "in.parquet", "--keep", ",".join(kept), "--out", "out.parquet")
    out = pq.read_table("out.parquet")
    for name, cells in kept.items():
        assert out[name].to_pylist() == cells.to_pylist(), name
        assert out[name].type == getattr(cells.type, "value_type", cells.type), name


def test_nulls_outlast_joining_and_storing(demo, tmp_path):
    for name, cells in (("a", [2**53 + 1, 2]), ("b", [None, 3]), ("c", [0.5, 1.5])):
        pq.write_table(jet_table(demo[0], {"run": pa.array(cells)}), tmp_path / name)
    paths = [tmp_path / "a", tmp_path / "b"]
    for rows in (jets.read(paths, keep="run"), jets.stream(paths, keep="run").stored().load()):
        assert rows.kept["run"].tolist() == [2**53 + 1, 2, None, 3]
    with pytest.raises(InputError, match="int64 and float64 values, which no one type holds"):
        jets.read([tmp_path / "a", tmp_path / "c"], keep="run")


def test_root_gets_what_it_can_hold_and_refuses_the_rest(hepnets, demo, jet_run):
    extra = {"half": np.array([0.1, 2], "f2"), "raw": np.array([b"ab", b"c"])}
    extra |= {"swapped": np.array([1, 2**40], ">i8"), "pair": np.array([[1, 2], [3, 4]])}
    np.savez("in.npz", X=demo[0][:2], **extra)
    hepnets("predict", jet_run, "in.npz", "--keep", "half,raw,swapped,pair[1]", "--out", "out.root")
    with uproot.open("out.root") as file:
        out = {name: branch.array().tolist() for name, branch in file["predictions"].items()}
    expected = {"half": extra["half"].tolist(), "raw": ["ab", "c"], "swapped": [1, 2**40]}
    assert (expected | {"pair_1": [2, 4]}).items() <= out.items()

    kept = CELLS | {"gaps": pa.array([1, None, 3])}
    pq.write_table(jet_table(demo[0], kept), "in.parquet")
    for name in ("gaps", "digest", "time"):
        refusal = hepnets.refusal(
            "predict", jet_run, "in.parquet", "--keep", name, "--out", "x.root"
        )
        assert f"the kept column {name} has" in refusal
        assert "write .parquet" in refusal


def test_a_spreadsheet_runs_nothing_in_a_csv_file(hepnets, demo, jet_run):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1"]
    harmless = ["-5", "+1.5e3", "-", "a=b", "'=1"]
    columns = {"=note": np.array(formulas + harmless), "number": -np.arange(11)}
    np.savez("in.npz", X=demo[0][:11], **columns)
    hepnets("predict", jet_run, "in.npz", "--keep", "=note,number", "--out", "out.csv")
    with Path("out.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["'=note"] for row in rows] == [f"'{text}" for text in formulas] + harmless
    assert [int(row["number"]) for row in rows] == columns["number"].tolist()
