import awkward as ak
import numpy as np
import pytest

from hepnets import InputError
from hepnets.utils import data_split, to_categorical


@pytest.mark.parametrize(
    ("sizes", "from_energyflow"),
    [
        ({}, [range(12), [12]]),
        ({"val": 0.2, "test": 0.25}, [range(8), [11, 12], [8, 9, 10]]),
        ({"train": 4, "val": 2, "test": 3}, [range(4), [11, 12], [4, 5, 6]]),
        ({"train": 0.5, "test": 2}, [range(6), [6, 7]]),
        ({"test": 0}, [range(13), []]),
    ],
)
def test_data_split_cuts_where_energyflow_does(sizes, from_energyflow):
    parts = data_split(np.arange(13), shuffle=False, **sizes)
    assert [part.tolist() for part in parts] == [list(part) for part in from_energyflow]


def test_data_split_shuffles_every_kind_of_data_as_energyflow_does():
    rows = [[row] * (row + 1) for row in range(13)]
    np.random.seed(1)  # noqa: NPY002
    parts = data_split(np.arange(13), rows, ak.Array(rows), val=2, test=3)
    assert [part.tolist() for part in parts[1:3]] == [[11, 5], [12, 9, 8]]
    assert parts[4] == parts[7].tolist() == [rows[11], rows[5]]


@pytest.mark.parametrize("sizes", [{"train": 13}, {"val": 0.01}, {"test": -2}, {"test": 5.0}])
def test_data_split_refuses_impossible_sizes(sizes):
    with pytest.raises(InputError, match=next(iter(sizes))):
        data_split(np.arange(13), **sizes)


def test_data_split_refuses_different_lengths():
    with pytest.raises(InputError, match=r"\[3, 4\]"):
        data_split(np.arange(3), np.arange(4))


@pytest.mark.parametrize("labels", [[0, 2, 1], [0.0, 2.0, 1.0], [[0], [2], [1]]])
def test_to_categorical(labels):
    assert np.array_equal(to_categorical(labels), np.eye(3)[[0, 2, 1]])
    assert np.array_equal(to_categorical(labels, 4), np.eye(4)[[0, 2, 1]])


@pytest.mark.parametrize("bad", [-1, 0.5, np.nan, 2])
def test_to_categorical_names_a_bad_label(bad):
    with pytest.raises(InputError, match=r"labels\[1\]"):
        to_categorical([0, bad, 1], num_classes=2)
