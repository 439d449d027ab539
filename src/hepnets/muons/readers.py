"""From files of either format to validated `Tracks`."""

import os
from collections.abc import Sequence

import numpy as np

from hepnets.errors import InputError
from hepnets.files import PathLike, reading
from hepnets.muons import raw
from hepnets.muons.layout import HIT_NAMES, ROAD_NAMES, check_size, faults, hits_of
from hepnets.muons.tracks import CSC_SLOTS, FIELDS, MASK, SLOTS, Tracks
from hepnets.origins import Origins


def read(
    paths: PathLike | Sequence[PathLike], *, labelled: bool = False, keep: Sequence[str] = ()
) -> Tracks:
    """Read every track of one file or several, in order."""
    files = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    return Tracks.concatenate([_read_file(path, labelled, keep) for path in files])


def _read_file(path: PathLike, labelled: bool, keep: Sequence[str]) -> Tracks:
    with reading(path, "muon tracks"):
        rows = raw.count(path)
        check_size(path, rows)
        hits = np.empty((rows, len(SLOTS), len(FIELDS)), np.float32)
        road = np.empty((rows, len(ROAD_NAMES)), np.float32)
        truths, start = [], 0
        for block in raw.blocks(path, keep):
            for fault in faults(block, labelled):
                raise InputError(
                    f"{path}, row {start + fault.rows[0]}: {fault.column} {fault.problem}"
                )
            stop = start + len(block.variables)
            hits[start:stop] = hits_of(block.variables)
            road[start:stop] = block.variables[:, len(HIT_NAMES) :]
            if block.parameters is not None:
                truths.append(block.parameters)
            start = stop
    if hits[:, len(CSC_SLOTS) :, MASK].all():
        hits = hits[:, : len(CSC_SLOTS)].copy()
    return Tracks(
        hits, road, np.concatenate(truths) if truths else None, Origins.of_file(path, rows)
    )
