"""The library calls that only unpack a file's columns."""

from collections.abc import Callable

import awkward as ak
import h5py
import hdf5plugin  # noqa: F401  (teaches h5py blosc)
import numpy as np
import pyarrow.csv
import pyarrow.parquet
import uproot


def _tree(path: str) -> object:
    """Without the branches that only count the entries of others."""
    with uproot.open(path) as file:
        [tree] = file.values()
        return tree.arrays(filter_name=lambda name: not name.startswith("n"))


CALLS = {
    "numpy.load": lambda path: dict(np.load(path)),
    "h5py": lambda path: h5py.File(path)["table/table"][:],
    "h5py.Dataset": lambda path: [dataset[:] for dataset in h5py.File(path).values()],
    "uproot": _tree,
    "awkward.from_parquet": ak.from_parquet,
    "pyarrow.csv.read_csv": pyarrow.csv.read_csv,
    "pyarrow.parquet.read_table": pyarrow.parquet.read_table,
}


def read(library: str, path: str) -> Callable[[], object]:
    return lambda: CALLS[library](path)
