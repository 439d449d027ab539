"""Centring a padded array of jets in place, as EnergyFlow's examples do jet by jet."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from hepnets.core.errors import InputError
from hepnets.data.geometry import about_centroid, pt_fractions
from hepnets.data.padding import real_particles
from hepnets.data.ragged import spread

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
    step = max(1, _SLOTS_IN_A_BLOCK // max(1, jets.shape[1]))

    def centre(starts: np.ndarray) -> None:
        # In one loop, each block's arrays take over the memory of those of the block before.
        for start in starts:
            block = jets[start : start + step]
            places, (pt, rapidity, phi, *_) = real_particles(np.ma.filled(block, 0), start)
            offsets = np.searchsorted(places, np.arange(len(block) + 1) * block.shape[1])
            z = pt_fractions(pt, offsets)
            centred = z, *about_centroid(z, rapidity, phi, offsets)
            jet = spread(np.arange(len(block)), offsets)
            slot = places - jet * block.shape[1]
            for column, values in enumerate(centred):
                block[jet, slot, column] = values

    with ThreadPoolExecutor(_THREADS) as pool:
        list(pool.map(centre, np.array_split(np.arange(0, len(jets), step), _THREADS)))
