"""Centring a padded array of jets in place, as EnergyFlow's examples do jet by jet."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from hepnets.data.geometry import about_centroid, pt_fractions
from hepnets.data.padding import check_momenta
from hepnets.errors import InputError

_SLOTS_IN_A_BLOCK = 1 << 16
_THREADS = 2  # more would only wait for memory


def center_jets(jets: Any) -> None:
    """Replace pT, y and φ by z, Δy and Δφ in a zero-padded array (jets, slots, columns).

    z is a particle's share of its jet's scalar pT sum, and Δy and Δφ are measured from the
    z-weighted centroid, also across the φ seam. Padding and further columns stay as they are.
    Centring twice is the same as once, so after an error the call may be repeated.
    """
    if not (isinstance(jets, np.ndarray) and jets.ndim == 3 and jets.shape[2] >= 3):
        raise InputError("center_jets works in place on a NumPy array (jets, slots, 3 or more)")
    if jets.dtype.kind != "f":
        raise InputError(f"center_jets writes fractions in place, so cannot take {jets.dtype}")
    _, slots, columns = jets.shape
    step = max(1, _SLOTS_IN_A_BLOCK // max(1, slots))

    def centre(starts: np.ndarray) -> None:
        # Fresh memory for every block would take as long as the arithmetic.
        buffer = np.empty((3, step * slots))
        for start in starts:
            block = jets[start : start + step]
            values = np.ascontiguousarray(np.ma.filled(block, 0))
            is_real, memory = values[..., 0] != 0, values.reshape(-1)
            places = np.flatnonzero(is_real)
            firsts, real = places * columns, buffer[:, : len(places)]
            for column, row in enumerate(real):
                row[:] = memory[column:].take(firsts)
            check_momenta(real, places, slots, start)
            offsets = np.searchsorted(places, np.arange(len(block) + 1) * slots)
            z = pt_fractions(real[0], offsets)
            for column, row in enumerate((z, *about_centroid(z, real[1], real[2], offsets))):
                memory[column:][firsts] = row
            if not np.may_share_memory(values, block):
                block[is_real, :3] = values[is_real, :3]

    with ThreadPoolExecutor(_THREADS) as pool:
        list(pool.map(centre, np.array_split(np.arange(0, len(jets), step), _THREADS)))
