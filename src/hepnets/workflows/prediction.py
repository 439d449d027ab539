"""Predictions as a file, row for row with the input."""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hepnets.core.files import Json, PathLike, atomic_path, check_output
from hepnets.data.columns import as_type
from hepnets.data.rows import Columns
from hepnets.data.sources import FaultTally, Screened
from hepnets.errors import InputError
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
    ignore_ranges: bool = False,
    overwrite: bool = False,
    progress: bool = True,
) -> Written:
    """Write one row for each input row to a `.csv`, `.parquet` or `.root` file.

    Labels are not needed. The columns named in `reading["keep"]` are copied from the input.
    A warning names the rows that get NaN, and says why.
    """
    from hepnets.data.tables import WRITERS  # Arrow is slow to import

    suffix = Path(out).suffix.lower()
    if suffix not in WRITERS:
        raise InputError(f"{out}: the name must end in {' or '.join(WRITERS)}")
    check_output(out, overwrite)
    opened = replace(open_run(run), ignores_ranges=ignore_ranges)
    data = opened.stream(files, False, reading, whole=False)
    if Path(out).exists() and any(map(Path(out).samefile, data.files)):
        raise InputError(f"{out} is one of the input files")
    types: dict[str, np.dtype] = {}
    unpredicted: dict[str, FaultTally] = defaultdict(FaultTally)
    may_skip = (reading or {}).get("bad_rows") == "skip"

    def blocks() -> Iterator[Columns]:
        for block in data.screened():
            path = block.rows.origins.path()
            predicted = _predicted(opened, block.good_rows, unpredicted[path])
            if may_skip:
                predicted = {name: _in_place(values, block) for name, values in predicted.items()}
            # A kept column must not hide a prediction of the same name.
            kept = {f"input_{n}" if n in predicted else n: v for n, v in block.rows.kept.items()}
            yield {
                name: _as_written(types.setdefault(name, values.dtype), name, values, path)
                for name, values in (kept | predicted).items()
            }

    with data.watched(progress), atomic_path(out) as scratch, scratch.open("w+b") as file:
        WRITERS[suffix](file, blocks())
    for path, tally in unpredicted.items():
        if tally.count:
            warnings.warn(f"{path}: the model gives NaN for {tally}", stacklevel=2)
    if data.bad_rows:
        count = f"{data.bad_rows:,} of {data.rows_read:,}"
        warnings.warn(
            f"the skipped rows ({count}) keep their place in {out}, with NaN", stacklevel=2
        )
    return Written(data.rows_read, list(types))


def _predicted(run: Run, rows: Any, unpredicted: FaultTally) -> Columns:
    columns = run.predict(rows)
    if (is_nan := np.logical_or.reduce([np.isnan(values) for values in columns.values()])).any():
        unpredicted.add(rows.origins, run.task.unpredicted(rows, is_nan))
    return columns


def _in_place(of_good_rows: np.ndarray, block: Screened) -> np.ndarray:
    values = np.full(len(block.rows), np.nan, np.result_type(of_good_rows, np.float32))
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
