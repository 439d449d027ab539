"""Reading and validating each layout, beside the library call that only unpacks it."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from hepnets.jets import Jets
from suite import jet_formats
from suite.inputs import Inputs
from suite.processes import Call
from suite.rows import Row, Target, small_and_large

JET_FILES = [
    ("EnergyFlow, compressed", "qg.npz", jet_formats.write_energyflow, "numpy.load"),
    ("Top tagging, blosc", "top.h5", jet_formats.write_top, "h5py"),
    ("JetClass, ROOT with LZ4", "jetclass.root", jet_formats.write_jetclass_root, "uproot"),
    ("JetClass, Parquet", "j.parquet", jet_formats.write_jetclass_parquet, "awkward.from_parquet"),
    ("PFNano, zlib", "pfnano.root", jet_formats.write_pfnano, "uproot"),
]
TRACK_FILES = [
    ("Raw muon tracks", ".npz", "numpy.load"),
    ("Muon table, CSV", ".csv", "pyarrow.csv.read_csv"),
    ("Muon table, Parquet", ".parquet", "pyarrow.parquet.read_table"),
]


def rows(inputs: Inputs) -> Iterator[Row]:
    def jet_file(name: str, write: Callable[[Jets, Path], None], count: int) -> Path:
        return inputs.file(f"{count}-{name}", lambda path: write(inputs.jets(count), path))

    yield _row(
        "EnergyFlow, uncompressed", 10_000, "jets", "jets.read", inputs.jet_file, "numpy.load"
    )
    for name, file, write, library in JET_FILES:
        yield _row(name, 10_000, "jets", "jets.read", partial(jet_file, file, write), library)
    for name, suffix, library in TRACK_FILES:
        path = partial(inputs.track_file, suffix=suffix)
        yield _row(name, 30_000, "tracks", "muons.read", path, library)


def _row(
    name: str, small: int, unit: str, function: str, path: Callable[[int], Path], library: str
) -> Row:
    ours = Call("library.call", {"function": function, "paths": path})
    bare = Call("bare_readers.read", {"library": library, "path": path})
    sides = ours, f"`{library}`", [bare]
    return Row(name, small_and_large(small), unit, *sides, Target(1 / 1.3), shows="total")
