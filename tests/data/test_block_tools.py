import numpy as np
import pytest

from hepnets.core.threads import in_threads
from hepnets.data.padding import RealSlots

VALUES = np.arange(5 * 6 * 3.0).reshape(5, 6, 3)


def in_records(dtype):
    records = np.zeros(5, [("before", dtype), ("values", "f8", 6)])
    records["values"] = VALUES[..., 0]
    return records["values"]


@pytest.mark.parametrize(
    "array",
    [
        VALUES[..., 2],
        VALUES[::-1, :, 1],
        np.asfortranarray(VALUES)[..., 1],
        VALUES.astype(">i2")[..., 1],
        np.broadcast_to(VALUES[0, :, 0], (5, 6)),
        in_records("i8"),
        in_records("i1"),
    ],
)
def test_real_slots_are_those_of_a_mask_in_any_memory_layout(array):
    real = np.random.default_rng(0).random((5, 6)) < 0.6
    assert RealSlots(real).take(array).tolist() == array[real].tolist()
    assert np.diff(RealSlots(real).offsets).tolist() == real.sum(axis=1).tolist()


@pytest.mark.parametrize(("last", "error"), [(0, ZeroDivisionError), (4, OSError)])
def test_threads_give_results_and_errors_in_the_order_of_map(last, error):
    def items():
        yield from (1, 2, 3, 6, last)
        raise OSError

    results = []
    with pytest.raises(error):
        results.extend(in_threads(lambda item: 12 // item, items()))
    assert results == [12, 6, 4, 2, 3][: 4 + bool(last)]
