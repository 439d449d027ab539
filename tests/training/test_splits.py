import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hepnets import InputError, jets, muons
from hepnets.data import blocks
from hepnets.data.splits import Shares


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    paths = [tmp_path_factory.mktemp("tracks") / f"{name}.npz" for name in "ab"]
    for seed, path in enumerate(paths):
        muons.write(muons.simulate(2000, seed=seed), path)
    return paths


def names_by_part(paths, **shares):
    parts = [part.load().origins for part in muons.stream(paths).split(**shares)]
    return [{origins.name(index) for index in range(len(origins.row))} for origins in parts]


def test_rows_are_divided_once_whatever_the_files_order_and_blocks(files, monkeypatch):
    names = names_by_part(files, validation=0.1, test=0.3)
    assert sum(map(len, names)) == len(set.union(*names)) == 4000
    assert [len(part) / 4000 for part in names] == pytest.approx([0.6, 0.1, 0.3], abs=0.04)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 30_000)
    assert names == names_by_part(files[::-1], validation=0.1, test=0.3)
    assert names_by_part(files[0], validation=0.1, test=0.3)[2] < names[2]


def test_the_seed_changes_the_split(files):
    first, second = (names_by_part(files, seed=seed)[2] for seed in (0, 1))
    assert len(first & second) < 0.2 * len(first)


@given(st.integers(0, 2**32 - 1))
def test_a_group_stays_together_across_files(seed):
    ones, groups = np.ones((2000, 1)), np.arange(2000) % 700 - 5
    block = jets.Jets.from_arrays(ones, ones, ones, groups=groups)
    one, other = (Shares(seed=seed).rows(block, digest * 32) for digest in ("1f", "c7"))
    assert all(map(np.array_equal, one, other))
    train, validation, test = (set(groups[part]) for part in one)
    assert not (train & validation or train & test or validation & test)


def test_too_few_rows(tmp_path):
    muons.write(muons.simulate(2), tmp_path / "two.npz")
    with pytest.raises(InputError, match="2 rows are too few"):
        muons.stream(tmp_path / "two.npz").split()
