import numpy as np
import pytest

from hepnets.muons import read, simulate, simulate_to_file, write
from hepnets.muons.inspection import describe, recognises


@pytest.mark.parametrize("suffix", [".npz", ".csv", ".parquet"])
def test_counts_of_a_clean_file(tmp_path, suffix, monkeypatch):
    monkeypatch.setattr("hepnets.data.blocks.BLOCK_BYTES", 100_000)
    simulate_to_file(path := tmp_path / f"tracks{suffix}", 1200)
    assert recognises(path)
    facts, _, combinations = describe(path)
    assert dict(facts.rows).items() >= {("tracks", "1,200"), ("bad cells", "0")}
    assert dict(facts.rows)["over 20 GeV"] == f"{(read(path).pt_gev >= 20).sum()} tracks"
    median = float(dict(facts.rows)["true pT"].split()[-1])
    assert median == pytest.approx(np.median(read(path).pt_gev), abs=0.01)
    assert combinations.rows[0][0] == "ME1/1 ME2 ME3 ME4"


def test_bad_cells_are_counted(tmp_path):
    simulate_to_file(path := tmp_path / "tracks.npz", 20)
    arrays = dict(np.load(path))
    arrays["variables"][[3, 9], 85] = 40
    arrays["parameters"][4, 0] = 0
    np.savez(path, **arrays)
    zone, q_over_pt = describe(path)[-1].rows
    assert zone == ["Zone", "2", "row 3 is 40; expected 0 to 6"]
    assert q_over_pt[:2] == ["q/pt", "1"]


def test_other_files_are_not_recognised(tmp_path):
    np.savez(tmp_path / "jets.npz", X=np.zeros((2, 3, 4)), y=np.zeros(2))
    (tmp_path / "other.csv").write_text(",".join(f"phi_{i}" for i in range(20)) + "\n")
    (tmp_path / "noise.root").write_bytes(np.random.default_rng(0).bytes(5000))
    assert not any(map(recognises, [*tmp_path.iterdir(), tmp_path / "absent.npz", tmp_path]))


def test_a_bad_cell_is_placed_in_its_own_file_whatever_its_bytes(tmp_path):
    for name in ("a.csv", "b.csv"):
        write(simulate(5, complete=True), tmp_path / name)
    header, *rows = (tmp_path / "b.csv").read_bytes().splitlines()
    cells = rows[2].split(b",")
    cells[header.replace(b'"', b"").split(b",").index(b"Zone")] = b"3\xb0"
    rows[2] = b",".join(cells)
    (tmp_path / "b.csv").write_bytes(b"\n".join([header, *rows]))
    ((column, _, first),) = describe(tmp_path / "*.csv")[-1].rows
    assert (column, first[:12], first[-4:]) == ("Zone", "b.csv, row 2", "'3\ufffd'")
