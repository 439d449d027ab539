"""Predictions as a file, row for row with the input."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hepnets.errors import InputError
from hepnets.files import Json, PathLike, Paths, atomic_path, check_output
from hepnets.origins import Origins
from hepnets.training.protocols import Columns
from hepnets.workflows.run import open_run
from hepnets.workflows.tables import WRITERS


class Written(NamedTuple):
    rows: int
    columns: list[str]


def predict(
    run: PathLike,
    files: Paths,
    out: PathLike,
    *,
    reading: Json | None = None,
    overwrite: bool = False,
    progress: bool = True,
) -> Written:
    """Write one row for each input row to a `.csv`, `.parquet` or `.root` file.

    Labels are not needed. The columns named in `reading["keep"]` are copied from the input.
    """
    suffix = Path(out).suffix.lower()
    if suffix not in WRITERS:
        raise InputError(f"{out}: the name must end in {' or '.join(WRITERS)}")
    check_output(out, overwrite)
    opened = open_run(run)
    data = opened.stream(files, reading=reading)
    if Path(out).exists() and any(map(Path(out).samefile, data.paths)):
        raise InputError(f"{out} is one of the input files")
    types: dict[str, np.dtype] = {}

    def blocks() -> Iterator[Columns]:
        for block in data:
            predicted = opened.predict(block)
            # A kept column must not hide a prediction of the same name.
            kept = {f"input_{n}" if n in predicted else n: v for n, v in block.kept.items()}
            yield {
                name: _as_type(types.setdefault(name, values.dtype), name, values, block.origins)
                for name, values in (kept | predicted).items()
            }

    with data.watched(progress), atomic_path(out) as scratch:
        WRITERS[suffix](scratch, blocks())
    return Written(data.rows_read, list(types))


def _as_type(dtype: np.dtype, name: str, values: np.ndarray, origins: Origins) -> np.ndarray:
    """A written column has the type that it has in the first file, and loses nothing to it."""
    is_text = [kind in "OUTS" for kind in (dtype.kind, values.dtype.kind)]
    if values.dtype == dtype or all(is_text):
        return values
    if not any(is_text):
        with np.errstate(all="ignore"):
            converted = values.astype(dtype)
            if np.array_equal(
                converted.astype(values.dtype), values, equal_nan=True
            ) and np.array_equal(converted < 0, values < 0):
                return converted
    raise InputError(
        f"{origins.paths[0]}: {name} holds {values.dtype} values that do not fit the {dtype} of "
        "the first file; give this file first, or predict it alone"
    )
