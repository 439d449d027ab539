"""Predictions as a file, row for row with the input."""

from collections.abc import Callable
from pathlib import Path

from hepnets.errors import InputError
from hepnets.files import Json, PathLike, Paths, atomic_path, check_output
from hepnets.training.protocols import Columns
from hepnets.workflows.run import open_run


def predict(
    run: PathLike,
    files: Paths,
    out: PathLike,
    *,
    reading: Json | None = None,
    overwrite: bool = False,
) -> Columns:
    """Write one row for each input row to a `.csv`, `.parquet` or `.root` file, and return them.

    Labels are not needed. The columns named in `reading["keep"]` are copied from the input.
    """
    suffix = Path(out).suffix.lower()
    if suffix not in _WRITERS:
        raise InputError(f"{out}: the name must end in {' or '.join(_WRITERS)}")
    check_output(out, overwrite)
    opened = open_run(run)
    data = opened.read(files, reading=reading)
    if Path(out).exists() and any(map(Path(out).samefile, data.origins.paths)):
        raise InputError(f"{out} is one of the input files")
    predicted = opened.predict(data)
    # A kept column must not hide a prediction of the same name.
    kept = {f"input_{name}" if name in predicted else name: v for name, v in data.kept.items()}
    columns = {**kept, **predicted}
    with atomic_path(out) as scratch:
        _WRITERS[suffix](scratch, columns)
    return columns


def _write_csv(path: Path, columns: Columns) -> None:
    import pyarrow.csv

    options = pyarrow.csv.WriteOptions(
        quoting_header="none" if all(map(str.isidentifier, columns)) else "needed"
    )
    pyarrow.csv.write_csv(pyarrow.table(columns), path, options)


def _write_parquet(path: Path, columns: Columns) -> None:
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.table(columns), path)


def _write_root(path: Path, columns: Columns) -> None:
    import awkward as ak
    import uproot

    branches = {
        name: ak.from_iter(v) if v.dtype.kind in "OUT" else v for name, v in columns.items()
    }
    with uproot.recreate(path) as file:
        file.mktree("predictions", branches)


_WRITERS: dict[str, Callable[[Path, Columns], None]] = {
    ".csv": _write_csv,
    ".parquet": _write_parquet,
    ".root": _write_root,
}
