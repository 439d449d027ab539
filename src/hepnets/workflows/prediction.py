"""Predictions as a file, row for row or event for event with the input."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hepnets.core.files import Json, PathLike, atomic_path, check_output, read_json, write_json
from hepnets.core.urls import is_url
from hepnets.data.columns import as_type
from hepnets.data.cut_flow import READ, row_counts
from hepnets.data.rows import Columns
from hepnets.data.sources import FaultTally, Screened
from hepnets.errors import InputError
from hepnets.training.folds import FOLD
from hepnets.training.streams import FileStream
from hepnets.workflows.reading import Given
from hepnets.workflows.run import Run, open_run


class Written(NamedTuple):
    rows: int
    columns: list[str]


def predict(
    run: PathLike,
    files: Given,
    out: PathLike,
    *,
    reading: Json | None = None,
    per_event: bool = False,
    ignore_ranges: bool = False,
    overwrite: bool = False,
    progress: bool = True,
) -> Written:
    """Write one row for each input row to a `.csv`, `.parquet` or `.root` file.

    Labels are not needed. The columns named in `reading["keep"]` are copied from the input.
    A warning names the rows that get NaN, and says why. `per_event` writes one entry for each
    of the input's, with lists of values, which makes a ROOT file a friend tree.
    """
    from hepnets.data.tables import WRITERS, Block  # Arrow is slow to import

    suffix = Path(out).suffix.lower()
    if suffix not in WRITERS:
        raise InputError(f"{out}: the name must end in {' or '.join(WRITERS)}")
    if per_event and suffix == ".csv":
        raise InputError(f"{out}: CSV has no lists; with --per-event write .root or .parquet")
    check_output(out, overwrite)
    opened = replace(open_run(run), ignores_ranges=ignore_ranges)
    classes = opened.task.classes(opened.record["calibration"])
    # A CSV file has no room for the names of the classes.
    beside = Path(out).with_suffix(".classes.json") if classes and suffix == ".csv" else None
    if beside and beside.exists() and read_json(beside) != classes:
        check_output(beside, overwrite)
    data = opened.stream(files, False, reading, whole=False)
    if Path(out).exists() and any(not is_url(f) and Path(out).samefile(f) for f in data.files):
        raise InputError(f"{out} is one of the input files")
    events = _events_in_each(data) if per_event else None
    types: dict[str, np.dtype] = {}
    unpredicted: dict[str, FaultTally] = defaultdict(FaultTally)
    may_skip = (reading or {}).get("bad_rows") == "skip"

    def columns_of(block: Screened) -> Columns:
        path = block.rows.origins.path()
        predicted = _predicted(opened, block.good_rows, unpredicted[path])
        if may_skip or block.left_out:
            predicted = {n: _in_place(n, values, block) for n, values in predicted.items()}
        # A kept column must not hide a prediction of the same name.
        kept = {f"input_{n}" if n in predicted else n: v for n, v in block.rows.kept.items()}
        return {
            name: _as_written(types.setdefault(name, values.dtype), name, values, path)
            for name, values in (kept | predicted).items()
        }

    if events is None:
        blocks = (Block(columns_of(block)) for block in data.screened())
    else:
        grouped = _by_event(((block, columns_of(block)) for block in data.screened()), events)
        blocks = (Block(*parts) for parts in grouped)
    with data.watched(progress), atomic_path(out) as scratch, scratch.open("w+b") as file:
        WRITERS[suffix](file, blocks, classes)
        if beside:
            write_json(beside, classes)
    _warn_of_nan(data, unpredicted, out)
    return Written(data.rows_read, list(types))


def _events_in_each(data: FileStream) -> dict[str, int]:
    events = {}
    for source in data.sources:
        if (count := source.events()) is None:
            raise InputError(
                f"{source.path}: has no entry for each event, so --per-event cannot follow it; "
                "without that option the predictions match it entry for entry"
            )
        events[source.path] = count
    return events


def _by_event(
    blocks: Iterable[tuple[Screened, Columns]], events: dict[str, int]
) -> Iterator[tuple[Columns, np.ndarray]]:
    """Each block's columns, and the rows in each event. Events without any are there too."""
    first_entry = dict(zip(events, np.cumsum([0, *events.values()]).tolist(), strict=False))
    written = 0
    for block, columns in blocks:
        in_event = np.bincount(block.entries + first_entry[block.rows.origins.path()] - written)
        written += len(in_event)
        yield columns, in_event
    if empty := sum(events.values()) - written:
        yield {name: values[:0] for name, values in columns.items()}, np.zeros(empty, int)


def _predicted(run: Run, rows: Any, unpredicted: FaultTally) -> Columns:
    columns = run.predict(rows)
    if (is_nan := np.logical_or.reduce([np.isnan(values) for values in columns.values()])).any():
        unpredicted.add(rows.origins, run.task.unpredicted(rows, is_nan))
    return columns


def _in_place(name: str, of_good_rows: np.ndarray, block: Screened) -> np.ndarray:
    missing = np.int32(-1) if name == FOLD else np.float32(np.nan)
    values = np.full(len(block.rows), missing, np.result_type(of_good_rows, missing))
    values[block.is_good] = of_good_rows
    return values


def _as_written(dtype: np.dtype, name: str, values: np.ndarray, path: str) -> np.ndarray:
    """A written column has the type that it has in the first file, and loses nothing to it."""
    if (converted := as_type(values, dtype)) is None:
        raise InputError(
            f"{path}: {name} holds {values.dtype} values that do not fit the {dtype} of "
            "the first file; give this file first, or predict it alone"
        )
    return converted


def _warn_of_nan(data: FileStream, unpredicted: dict[str, FaultTally], out: PathLike) -> None:
    for path, tally in unpredicted.items():
        if tally.count:
            warnings.warn(f"{path}: the model gives NaN for {tally}", stacklevel=3)
    removed = row_counts(data.cut_flow)
    counts = {f"the rows that fail '{cut}'": n for cut, n in removed.items() if cut != READ}
    for rows, count in (counts | {"the skipped rows": data.bad_rows}).items():
        if count:
            share = f"{count:,} of {data.rows_read:,}"
            warnings.warn(f"{rows} ({share}) keep their place in {out}, with NaN", stacklevel=3)
