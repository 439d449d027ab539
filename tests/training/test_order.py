from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from hepnets.data.order import FILLER, Order
from hepnets.training.batches import Batches, Examples, Labelled

orders = st.builds(
    Order,
    st.lists(st.integers(1, 40), min_size=1, max_size=30).map(np.array),
    batch_rows=st.integers(1, 150),
    window_rows=st.integers(1, 500),
    seed=st.integers(0, 2**32 - 1),
)


@given(orders, st.integers(0, 5))
def test_an_epoch_has_every_row_once_and_can_begin_anywhere(order, epoch):
    windows = list(order.windows(epoch))
    assert all(window.size <= max(order.window_rows, order.batch_rows) for window in windows)
    batches = np.vstack(windows)
    assert batches.shape == (order.batches, order.batch_rows)
    assert_array_equal(np.sort(batches[batches != FILLER]), np.arange(order.page_rows.sum()))
    first = order.batches // 2
    assert_array_equal(np.vstack(list(order.windows(epoch, first))), batches[first:])
    assert not list(order.windows(epoch, order.batches))


@given(orders)
def test_without_a_seed_the_rows_keep_their_order(order):
    rows, count = (
        np.vstack(list(replace(order, seed=None).windows(1))).ravel(),
        order.page_rows.sum(),
    )
    assert_array_equal(rows, np.r_[:count, [FILLER] * (-count % order.batch_rows)])


def test_rows_sorted_by_class_come_as_well_mixed_as_after_a_full_shuffle():
    order = Order(np.full(4000, 256), batch_rows=256, window_rows=100_000, seed=0)
    first, second = (np.vstack(list(order.windows(epoch))) for epoch in (0, 1))
    is_signal = first >= first.size // 2
    assert is_signal.mean(axis=1).std() < 1.1 * np.sqrt(0.25 / 256)
    for window in order.windows(0):
        assert np.mean(window >= first.size // 2) == pytest.approx(0.5, abs=0.02)
    assert max(len(np.intersect1d(first[0], batch)) for batch in second) < 16


def test_half_of_the_columns_need_half_of_the_pages():
    order = Order(np.full(4000, 256), batch_rows=256, window_rows=100_000, seed=0)
    pages = sum(len(np.unique(window[:, :128] // 256)) for window in order.windows(0))
    assert pages < 0.51 * 4000


@given(st.integers(1, 200), st.integers(1, 20), st.integers(1, 5), st.integers(1, 4))
def test_any_number_of_processes_make_up_the_same_batches(count, size, parts, processes):
    examples = Examples.in_memory(count, Labelled(lambda rows: rows, np.arange(count)))

    def epoch(devices, own):
        batches = Batches(examples, size * parts, parts, 0, devices, own)
        return np.array([make() for make in batches.makers(0)]).swapaxes(0, 1)

    rows, targets, weights = epoch(1, range(1))
    assert rows.shape[1] % parts == 0 and rows.shape[1] <= size * parts
    assert_array_equal(rows, targets)
    assert sorted(rows[weights > 0]) == list(range(count))
    assert weights.mean() == pytest.approx(1)

    shares = np.dstack([epoch(processes, range(i, i + 1)) for i in range(processes)])
    assert_array_equal(np.nonzero(shares[2]), np.nonzero(weights))
    assert_array_equal(shares[0][shares[2] > 0], rows[weights > 0])
    assert shares[2].mean() == pytest.approx(1)
