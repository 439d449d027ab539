"""Writing blocks of columns as one table. The libraries are slow to import."""

from collections.abc import Callable, Iterator
from pathlib import Path

from hepnets.training.protocols import Columns


def _write_csv(path: Path, blocks: Iterator[Columns]) -> None:
    import pyarrow.csv

    first = pyarrow.table(next(blocks))
    is_plain = all(map(str.isidentifier, first.column_names))
    options = pyarrow.csv.WriteOptions(quoting_header="none" if is_plain else "needed")
    with pyarrow.csv.CSVWriter(path, first.schema, write_options=options) as writer:
        writer.write_table(first)
        for columns in blocks:
            writer.write_table(pyarrow.table(columns))


def _write_parquet(path: Path, blocks: Iterator[Columns]) -> None:
    import pyarrow.parquet

    first = pyarrow.table(next(blocks))
    with pyarrow.parquet.ParquetWriter(path, first.schema, use_dictionary=False) as writer:
        writer.write_table(first)
        for columns in blocks:
            writer.write_table(pyarrow.table(columns))


def _write_root(path: Path, blocks: Iterator[Columns]) -> None:
    import awkward as ak
    import uproot

    def branches(columns: Columns) -> Columns:
        return {n: ak.from_iter(v) if v.dtype.kind in "OUT" else v for n, v in columns.items()}

    with uproot.recreate(path) as file:
        tree = file.mktree("predictions", branches(next(blocks)))
        for columns in blocks:
            tree.extend(branches(columns))


WRITERS: dict[str, Callable[[Path, Iterator[Columns]], None]] = {
    ".csv": _write_csv,
    ".parquet": _write_parquet,
    ".root": _write_root,
}
