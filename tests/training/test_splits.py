from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hepnets import InputError
from hepnets.origins import Origins
from hepnets.training.splits import split_rows

DIGESTS = {"a": "1f" * 32, "b": "c7" * 32}


class Rows(SimpleNamespace):
    def __len__(self):
        return len(self.origins.row)


def split_of(names, rows=2000, groups=None, **options):
    origins = Origins.concatenate([Origins.of_file(name, rows) for name in names])
    split = split_rows(Rows(origins=origins, groups=groups), [DIGESTS[n] for n in names], **options)
    return [{origins.name(index) for index in part} for part in split], split


@given(st.integers(0, 2**32 - 1))
def test_rows_are_divided_once_whatever_the_file_order(seed):
    names, split = split_of("ab", seed=seed, validation=0.1, test=0.3)
    assert np.array_equal(np.sort(np.concatenate(split)), np.arange(4000))
    assert [len(part) / 4000 for part in split] == pytest.approx([0.6, 0.1, 0.3], abs=0.04)
    assert names == split_of("ba", seed=seed, validation=0.1, test=0.3)[0]


def test_the_seed_changes_the_split():
    first, second = (split_of("a", seed=seed)[0][2] for seed in (0, 1))
    assert len(first & second) < 0.2 * len(first)


def test_a_group_stays_together_across_files():
    groups = np.arange(4000) % 700 - 5
    train, validation, test = (set(groups[part]) for part in split_of("ab", groups=groups)[1])
    assert not (train & validation or train & test or validation & test)


def test_too_few_rows():
    with pytest.raises(InputError, match="2 rows are too few"):
        split_of("a", rows=2)
