"""Writing `Tracks`, or the simulator's output, as a raw `.npz` file or a CSV or Parquet table."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hepnets.core.files import PathLike, atomic_path
from hepnets.errors import InputError
from hepnets.muons.readers import npz, table
from hepnets.muons.simulator.gun import PT_RANGE_GEV, simulated_parts
from hepnets.muons.tracks import BLOCK_TRACKS, MASK, TABLE_SLOTS, Tracks

_TABLE_SUFFIXES = (".csv", ".parquet")


def write(tracks: Tracks, path: PathLike) -> None:
    """Write all but the kept columns, in the format that the suffix names.

    A table has the study's columns, and those of any other slot with a hit. A missing hit has
    empty cells and mask 1.
    """
    with_hits = np.flatnonzero(~tracks.hits[..., MASK].all(axis=0)).tolist()
    starts = range(0, max(len(tracks), 1), BLOCK_TRACKS)
    parts = (tracks[start : start + BLOCK_TRACKS] for start in starts)
    _write(parts, len(tracks), sorted({*with_hits, *TABLE_SLOTS}), path)


def simulate_to_file(
    path: PathLike,
    tracks: int,
    seed: int = 0,
    pt_range: tuple[float, float] = PT_RANGE_GEV,
    **options: Any,
) -> str:
    """Simulate into a file without holding the hits, and say in a line what was written.

    A table, like the study's, gets complete tracks only: `tracks` of them. The `options` are
    those of `simulate`, such as `detector` and `dxy_range`.
    """
    complete = _suffix(path) in _TABLE_SUFFIXES
    _write(simulated_parts(tracks, seed, pt_range, complete, **options), tracks, TABLE_SLOTS, path)
    selection = "all of ME1/1, ME2, ME3 and ME4" if complete else "two CSC stations or more"
    return f"{path}: {tracks:,} tracks with hits in {selection}, simulated from seed {seed}"


def _suffix(path: PathLike) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in (".npz", *_TABLE_SUFFIXES):
        raise InputError(f"{path}: expected a name ending in .npz, .csv or .parquet")
    return suffix


def _write(parts: Iterator[Tracks], rows: int, slots: Sequence[int], path: PathLike) -> None:
    with atomic_path(path, _suffix(path)) as scratch:
        if scratch.suffix in _TABLE_SUFFIXES:
            table.write(parts, slots, scratch)
        else:
            npz.write(parts, rows, scratch)
