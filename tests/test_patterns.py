import pytest

from hepnets import InputError
from hepnets.core.patterns import expand


@pytest.fixture
def make(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def touch(*names):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch()
        return list(names)

    return touch


@pytest.mark.parametrize("pattern", ["data/**/*.npz", "data/**"])
def test_two_stars_reach_every_depth(make, pattern):
    names = make("data/0.npz", "data/a/0000/2.npz", "data/a/1.npz")
    assert expand(pattern) == names


def test_a_file_is_refused_twice_under_any_name(make, tmp_path):
    make("test_1.npz", "test_2.npz")
    (tmp_path / "latest").symlink_to("test_1.npz")
    for again in ("*_1.npz", "test_1.npz", tmp_path / "test_1.npz", "latest"):
        with pytest.raises(InputError, match=r"is given twice, by test_\*\.npz and"):
            expand(["test_*.npz", again])


def test_brackets_are_part_of_a_name_where_there_is_such_a_name(make):
    make(
        "run1/a1.npz", "run[1]/a1.npz", "run[1]/a2.npz", "run[1]/a3.npz", "b[v2]_0.npz", "bv_0.npz"
    )
    assert expand("run[1]/a[12].npz") == ["run[1]/a1.npz", "run[1]/a2.npz"]
    assert expand("b[v2]_*.npz") == ["b[v2]_0.npz"]
    assert expand("run[0-9]/*.npz") == ["run1/a1.npz"]


@pytest.mark.parametrize("name", ["set", "set/", "s*"])
def test_a_parquet_folder_gives_its_parts_in_their_order(make, name):
    parts = make("set/part.2.parquet", "set/part.10.parquet", "set/year=18/part.0.parquet")
    make("set/_SUCCESS", "set/_metadata", "set/.part.2.parquet.crc", "set/_temporary/0.parquet")
    assert expand(name) == parts


def test_any_other_folder_is_left_to_be_refused(make):
    make("data/a.root")
    assert expand("data") == ["data"]
