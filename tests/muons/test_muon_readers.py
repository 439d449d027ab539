import gzip
import json
import zipfile
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hepnets import InputError
from hepnets.muons import read
from hepnets.muons.readers import sources
from hepnets.muons.tracks import CSC_SLOTS, MASK, MAX_TRACKS, SLOTS, Tracks

# One track in hardware units: φ, θ, bend, time, ring, front and mask, in ME1/1 and ME2 to ME4.
HITS = {
    0: (3484, 42, -13, 0, 1, 1, 0),
    2: (3328, 41, 0, -1, 1, 0, 0),
    3: (3330, 40, 1, 0, 1, 1, 0),
    4: (3360, 40, 0, 0, 2, 0, 0),
}
FIELDS = ("Phi", "Theta", "BendingAngle", "TimeInfo", "RingNumber", "Front", "Mask")
ROAD = {"PatternStraightness": 5, "Zone": 3, "MedianTheta": 105}
TRUTH = {"q/pt": 0.125, "PhiAngle": -3.0, "EtaAngle": 1.75}


def raw_arrays(rows=3):
    variables = np.full(87, np.nan, np.float32)
    variables[72:84] = 1
    for slot, hit in HITS.items():
        variables[slot:84:12] = hit
    variables[84:] = list(ROAD.values())
    truth = list(TRUTH.values())
    return {"variables": np.tile(variables, (rows, 1)), "parameters": np.tile(truth, (rows, 1))}


def table_text(rows=3, without=(), **changed_in_row_1):
    scales = {"Phi": 1 / 60, "Theta": 0.285}
    cells = {
        f"{field}_{slot}": f"{hit[place] * scales.get(field, 1):.6f}"
        for place, field in enumerate(FIELDS)
        for slot, hit in HITS.items()
    }
    lines = [{"": row, **cells, **ROAD, **TRUTH} for row in range(rows)]
    lines[1] |= changed_in_row_1
    names = [name for name in lines[0] if name not in without]
    body = [[str(line[name]) for name in names] for line in lines]
    return "".join(",".join(line) + "\n" for line in [names, *body])


@pytest.fixture
def saved(tmp_path):
    def save(content, name=None):
        path = tmp_path / (name or ("tracks.npz" if isinstance(content, dict) else "tracks.csv"))
        if isinstance(content, dict):
            np.savez(path, **content)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("hepnets.data.blocks.BLOCK_BYTES", 2000)


def assert_is_the_track(tracks, rows=3):
    expected = [HITS.get(slot, (0, 0, 0, 0, 0, 0, 1)) for slot in range(5)]
    np.testing.assert_array_equal(tracks.hits, [expected] * rows)
    np.testing.assert_array_equal(tracks.road, [list(ROAD.values())] * rows)
    np.testing.assert_array_equal(tracks.pt_gev, [8] * rows)
    assert tracks.hits.dtype == np.float32


@pytest.mark.parametrize("stored", [np.asarray, np.asfortranarray, lambda a: a.astype(">f8")])
def test_raw_file(saved, stored, small_blocks):
    rows = 23
    arrays = {name: stored(array) for name, array in raw_arrays(rows).items()}
    assert_is_the_track(read(saved(arrays), labelled=True), rows)


def lines_of(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


SPELLINGS = {
    "clean": lambda text: text,
    "no index": lines_of(lambda line: line.partition(",")[2]),
    "named index": lambda text: "Unnamed: 0" + text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "excel unicode text": lambda text: (
        text.replace(",", "\t").replace("\n", "\r\n").encode("utf-16")
    ),
    "old mac": lambda text: text.replace("\n", "\r"),
    "mixed line ends": lambda text: text.replace("\n", "\r\n", 2),
    "tabs": lambda text: text.replace(",", "\t"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "padded": lambda text: text.replace(",", ", "),
    "quoted": lines_of(lambda line: '"' + line.replace(",", '","') + '"'),
    "upper case": str.upper,
    "title": lambda text: "Run 3 muons, Phi_0 in degrees,,,\n\n" + text,
    "empty rows": lambda text: text.replace("\n", "\n\n  \n" + "," * 34 + "\n"),
    "no last line end": str.rstrip,
    "reversed columns": lines_of(lambda line: ",".join(line.split(",")[::-1])),
    "latin-1 note": lambda text: text.replace("\n", ",München\n").encode("latin-1"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_table_as_people_save_it(saved, spelling):
    assert_is_the_track(read(saved(SPELLINGS[spelling](table_text())), labelled=True))


@pytest.mark.parametrize("spelling", ["windows", "old mac", "empty rows", "excel unicode text"])
def test_text_is_cut_only_between_lines(saved, spelling, monkeypatch):
    monkeypatch.setattr("hepnets.muons.readers.table_cells._CSV_BLOCK_BYTES", 401)
    assert_is_the_track(read(saved(SPELLINGS[spelling](table_text(9)))), 9)
    with pytest.raises(InputError, match="row 9: 2 cell"):
        read(saved(table_text(9) + "1,2\n"))
    with pytest.raises(InputError, match="a line is longer"):
        read(saved(table_text(Zone="3" * 2000)))


def test_parquet_gzip_and_odd_names(saved, tmp_path):
    pyarrow.parquet.write_table(pyarrow.csv.read_csv(saved(table_text())), tmp_path / "t.data")
    assert_is_the_track(read(tmp_path / "t.data"))
    assert_is_the_track(read(saved(gzip.compress(table_text().encode()), "t.csv.gz")))
    assert_is_the_track(read(saved(table_text(), "t[1]*'.csv")))


def test_files_of_both_formats_join_in_order(saved):
    paths = [saved(table_text()), saved(raw_arrays(2))]
    tracks = read(paths)
    assert_is_the_track(tracks, 5)
    assert tracks.origins.name(4) == f"{paths[1]}, row 1"


def test_slots_beyond_the_cscs_are_held_from_their_first_hit(saved, small_blocks):
    arrays = raw_arrays(20)
    arrays["variables"][-1, 11:84:12] = HITS[0]
    tracks = read(saved(arrays))
    assert {block.slots for block in sources(saved(arrays))[0].blocks()} == {SLOTS}
    assert tracks.hits[:-1, len(CSC_SLOTS) :, MASK].all()
    np.testing.assert_array_equal(tracks.hits[[0, -1], [0, 11]], [HITS[0]] * 2)


def test_a_masked_hit_is_missing_whatever_its_cells_hold(saved):
    tracks = read(saved(table_text(Mask_3=1, Phi_3="", Theta_3="-99")))
    np.testing.assert_array_equal(tracks.hits[1, 3], [0, 0, 0, 0, 0, 0, 1])


def test_truth_is_needed_only_when_labelled(saved):
    arrays = {"variables": raw_arrays()["variables"]}
    for path in (saved(table_text(without=TRUTH)), saved(arrays)):
        assert read(path).truth is None
        with pytest.raises(InputError, match="no true q/pT"):
            read(path, labelled=True)
    assert len(read(saved(table_text(**{"q/pt": 0})))) == 3
    assert np.isnan(read(saved(table_text(without=["EtaAngle"])), labelled=True).eta).all()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (table_text(Phi_2="oops"), "row 1: Phi_2 is not a finite number.* holds 'oops'"),
        (table_text(Phi_0="deg", Mask_0="-"), "Phi_0 is not a finite number; the cell holds 'deg'"),
        (table_text(Zone=""), "row 1: Zone is empty"),
        (table_text(Front_4="NA"), "row 1: Front_4 is empty or NaN, though Mask_4 marks a hit"),
        (table_text(Mask_0=0.5), "row 1: Mask_0 is 0.5"),
        (table_text(Phi_0=3484), "row 1: Phi_0 .* units / 60"),
        (table_text(Theta_0=11.97 + 8.5), "row 1: Theta_0 .* no offset"),
        (table_text(EtaAngle="1.7x"), "row 1: EtaAngle is not a finite number"),
        (table_text(**{"q/pt": 0}), "row 1: q/pt is 0"),
        (table_text(**{"q/pt": 25}), "row 1: q/pt is 25"),
        (table_text(Zone="3,3"), "row 1: 36 cell.s. under 35 column names"),
        (table_text()[:-40], "row 2: .* cell.s. under 35"),
        (table_text(EtaAngle='"1.7'), "quotation mark in 'EtaAngle' joins several rows"),
        (table_text() + table_text(), "row 3: Phi_0"),
        (table_text(without=["Theta_3", "Zone"]), "no column Theta_3, Zone$"),
        (table_text().replace("PhiAngle", "Phi_1"), "no column Theta_1"),
        (table_text().replace("PhiAngle", "ZONE"), "two columns are called Zone"),
        (table_text().partition("\n")[0] + "\n", "holds no tracks"),
        (table_text().replace("\n", ",x" * 1000 + "\n"), "1,035 columns"),
        ("pt,eta\n1,2\n", "not muon tracks"),
        ("", "empty"),
        (b"PK\x03\x04 cut short", "cannot be read as muon tracks"),
        ({"X": np.zeros(3)}, r"no array 'variables' \(it has: X\)"),
        ({"variables": np.zeros((3, 86))}, r"shape \(3, 86\)"),
        ({"variables": np.full((3, 87), None)}, "is object"),
        (raw_arrays() | {"parameters": np.ones((2, 3))}, "differ in length"),
    ],
    ids=lambda value: value[:25] if isinstance(value, str) and "\n" not in value else "",
)
def test_bad_input_is_named(saved, content, message):
    path = saved(content)
    with pytest.raises(InputError, match=message) as error:
        read(path, labelled=True)
    assert str(error.value).startswith(str(path))
    assert "\n" not in str(error.value)


def test_a_bad_cell_in_a_later_block_has_its_own_row(saved, small_blocks):
    arrays = raw_arrays(20)
    arrays["variables"][15, 14] = np.nan
    with pytest.raises(InputError, match="row 15: Theta_2 is empty"):
        read(saved(arrays))


def test_too_many_tracks_are_refused_from_the_header(tmp_path):
    header = {"descr": "<f4", "fortran_order": False, "shape": (MAX_TRACKS + 1, 87)}
    with zipfile.ZipFile(tmp_path / "t.npz", "w") as file, file.open("variables.npy", "w") as array:
        np.lib.format.write_array_header_1_0(array, header)
    with pytest.raises(InputError, match="50,000,001 tracks"):
        read(tmp_path / "t.npz")


def test_a_file_too_large_to_hold_still_streams(saved, monkeypatch):
    monkeypatch.setattr("hepnets.muons.tracks.MAX_TRACKS", 2)
    monkeypatch.setattr("hepnets.muons.readers.table_cells.MAX_CSV_BYTES", 100)
    for path, message in ((saved(raw_arrays()), "3 tracks"), (saved(table_text()), "read whole")):
        assert_is_the_track(next(sources(path)[0].blocks()))
        with pytest.raises(InputError, match=message):
            read(path)


def test_decompression_bombs_are_refused_by_a_stream(saved, tmp_path, monkeypatch):
    header = {"descr": "<f4", "fortran_order": False, "shape": (10**9, 87)}
    with zipfile.ZipFile(tmp_path / "t.npz", "w") as file, file.open("variables.npy", "w") as array:
        np.lib.format.write_array_header_1_0(array, header)
    monkeypatch.setattr("hepnets.muons.readers.table_cells._ALWAYS_ALLOWED_BYTES", 1000)
    text = table_text() + ("," * 34 + "\n") * 20_000
    for source in sources([tmp_path / "t.npz", saved(gzip.compress(text.encode()), "t.csv.gz")]):
        with pytest.raises(InputError, match="200 times"):
            next(source.blocks())


def test_kept_columns_keep_their_values(saved):
    further = ["run,event,note", "007,9007199254740993,NA", "008,2,", "009,3,b"]
    text = "".join(f"{a},{b}\n" for a, b in zip(table_text().splitlines(), further, strict=True))
    kept = read(saved(text), keep=["index", "run", "event", "note", "etaangle"])[1:].kept
    assert {name: column.tolist() for name, column in kept.items()} == {
        "index": [1, 2],
        "run": ["008", "009"],
        "event": [2, 3],
        "note": ["", "b"],
        "etaangle": [1.75, 1.75],
    }
    first = read(saved(text), keep=["event", "note"])[0].kept
    assert (first["event"][0], first["note"][0]) == (9007199254740993, "NA")

    path = saved(raw_arrays() | {"event": np.array([5, 6, 7])})
    kept = read(path, keep=["event", "Zone", "q/pt"]).kept
    assert [column.tolist() for column in kept.values()] == [[5, 6, 7], [3] * 3, [0.125] * 3]
    with pytest.raises(InputError, match="did you mean 'event'"):
        read(path, keep=["evnt"])


@settings(
    max_examples=10, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(size=st.integers(1, 3000))
def test_no_result_depends_on_the_block_size(saved, tmp_path, size):
    further = ["run,share,note", *["1,2,a"] * 19, "02,2.5,longer"]
    text = "".join(f"{a},{b}\n" for a, b in zip(table_text(20).splitlines(), further, strict=True))
    kept = {
        "run": ["1"] * 19 + ["02"],
        "share": [2.0] * 19 + [2.5],
        "note": ["a"] * 19 + ["longer"],
    }
    typed = pyarrow.csv.ConvertOptions(column_types={"run": pa.string()})
    table = pyarrow.csv.read_csv(saved(text), convert_options=typed)
    pyarrow.parquet.write_table(table, tmp_path / "t.parquet")
    for source in sources(
        [saved(text), tmp_path / "t.parquet", saved(raw_arrays(20) | kept)], keep=list(kept)
    ):
        with patch("hepnets.data.blocks.BLOCK_BYTES", size):
            blocks = list(source.blocks())
        assert len(blocks) > 1
        assert len({tuple(column.dtype for column in block.kept.values()) for block in blocks}) == 1
        tracks = Tracks.concatenate(blocks)
        assert_is_the_track(tracks, 20)
        assert tracks.origins.row.tolist() == list(range(20))
        assert {name: column.tolist() for name, column in tracks.kept.items()} == kept


def test_the_reference_table_holds_the_complete_tracks_of_the_raw_file(reference):
    raw = read(reference / "emtf" / "simulated_raw.npz")[:10_000]
    table = read(reference / "emtf" / "simulated_table.csv")
    slots = list(HITS)
    complete = raw[~raw.hits[:, slots, MASK].any(axis=1)]
    np.testing.assert_array_equal(table.hits[:, slots], complete.hits[:, slots])
    np.testing.assert_array_equal(table.road, complete.road)
    np.testing.assert_array_equal(table.truth, complete.truth)


def test_the_extremes_of_the_real_sample_are_accepted(reference, tmp_path):
    """The real columns' statistics are in the table's units."""
    stats = json.loads((reference / "emtf" / "raw_npz_column_stats.json").read_text())
    columns = {
        name: [column["Minimum"], column["Maximum"]]
        if column.get("Minimum") is not None
        else [extreme(map(float, column["top_values"])) for extreme in (min, max)]
        for name, column in stats.items()
    } | {f"Mask_{slot}": [0, 0] for slot in range(12)}
    pyarrow.parquet.write_table(pa.table(columns), tmp_path / "extremes.parquet")
    assert not read(tmp_path / "extremes.parquet", labelled=True).hits[..., MASK].any()
