"""PDG codes as network inputs and as electric charges."""

from functools import cache
from typing import Any

import numpy as np

from hepnets.errors import InputError

# A code's place in this list, divided by ten, is its value as an input.
STABLE_PIDS = (22, 211, -211, 321, -321, 130, 2112, -2112, 2212, -2212, 11, -11, 13, -13)
_STABLE_CHARGES = np.array([0, 1, -1, 1, -1, 0, 0, 0, 1, -1, -1, 1, -1, 1])
_REACH = max(STABLE_PIDS) + 1
_PLACES = np.full(2 * _REACH + 1, -1, np.int8)
_PLACES[np.array(STABLE_PIDS) + _REACH] = range(len(STABLE_PIDS))
_SLOTS_IN_A_BLOCK = 1 << 16


class UnknownPid(InputError, KeyError):
    """Also a KeyError, which is what EnergyFlow raises."""

    __str__ = InputError.__str__


def remap_pids(events: Any, pid_i: int = 3, error_on_unknown: bool = True) -> None:
    """Replace, in place, the PDG codes in column `pid_i` by small floats from 0 to 1.3.

    `events` is a padded array (jets, slots, columns) or a sequence of (particles, columns)
    arrays. Padding (code 0) stays 0. An unknown code is an error that leaves `events` as it
    was, or else becomes 0.
    """
    if isinstance(events, np.ndarray) and events.ndim == 3:
        step = max(1, _SLOTS_IN_A_BLOCK // max(1, events.shape[1]))  # a block stays in the cache
        blocks = {start: events[start : start + step] for start in range(0, len(events), step)}
    else:
        blocks = {index: _one_jet(jet) for index, jet in enumerate(events)}
    columns = [np.ma.getdata(block)[..., pid_i] for block in blocks.values()]
    tenths = []
    for (first_jet, block), column in zip(blocks.items(), columns, strict=True):
        if block.dtype.kind != "f":
            raise InputError(f"remap_pids writes fractions in place, so cannot take {block.dtype}")
        codes = np.ascontiguousarray(np.ma.filled(block[..., pid_i], 0))
        places = stable_places(codes)
        unknown = (places < 0) & (codes != 0)
        if error_on_unknown and unknown.any():
            jet, slot = np.argwhere(unknown)[0]
            raise UnknownPid(
                f"jet {first_jet + jet}, particle {slot}: unknown PDG code {column[jet, slot]:g}; "
                "error_on_unknown=False maps such codes to 0"
            )
        tenths.append(places.clip(min=0))
    for column, places in zip(columns, tenths, strict=True):
        np.divide(places, column.dtype.type(10), out=column)


def stable_places(pdg_id: np.ndarray) -> np.ndarray:
    """The place of each code in `STABLE_PIDS`, or −1."""
    with np.errstate(invalid="ignore"):
        codes = pdg_id.astype(np.int32)
    codes *= codes == pdg_id
    codes += _REACH
    return _PLACES.take(codes, mode="clip")


def is_charged(pdg_id: np.ndarray) -> np.ndarray:
    places = stable_places(pdg_id)
    charged = _STABLE_CHARGES[places] != 0
    rare = places < 0
    if rare.any():
        codes, which = np.unique(np.nan_to_num(pdg_id[rare]), return_inverse=True)
        charged[rare] = np.array([charge_of(int(code)) != 0 for code in codes])[which]
    return charged


@cache
def charge_of(code: int) -> float:
    """In units of e; 0 for a code that names no particle."""
    if code in STABLE_PIDS:
        return _STABLE_CHARGES[STABLE_PIDS.index(code)]
    from particle import PDGID  # slow to import, and few jets need it

    return PDGID(code).charge or 0


def _one_jet(jet: Any) -> np.ndarray:
    if not (isinstance(jet, np.ndarray) and jet.ndim == 2):
        raise InputError("remap_pids works in place on NumPy arrays of (particles, columns) a jet")
    return jet[np.newaxis]
