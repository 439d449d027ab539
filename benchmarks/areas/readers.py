"""Reading and validating each layout, beside the library call that only unpacks it."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from hepnets import muons
from hepnets.jets import Jets
from suite import jet_formats
from suite.inputs import Inputs
from suite.ntuple_format import write_ntuple
from suite.processes import Call
from suite.rows import Row, Target, small_and_large

JET_FILES = [
    ("EnergyFlow, compressed", "qg.npz", jet_formats.write_energyflow, "numpy.load"),
    ("Top tagging, blosc", "top.h5", jet_formats.write_top, "h5py"),
    ("JetClass, ROOT with LZ4", "jetclass.root", jet_formats.write_jetclass_root, "uproot"),
    ("JetClass, Parquet", "j.parquet", jet_formats.write_jetclass_parquet, "awkward.from_parquet"),
    ("PFNano, zlib", "pfnano.root", jet_formats.write_pfnano, "uproot"),
]
# These may take 1.5 times as long as the library, and the others 1.3 times.
JOINED_OR_CONVERTED_FILES = [
    ("PFNano with vertices, zlib", "sv.root", jet_formats.write_pfnano_with_vertices, "uproot"),
    ("NanoAOD v15, zlib", "nano.root", jet_formats.write_nanoaod, "uproot"),
    ("Delphes as an RNTuple, zlib", "delphes.root", jet_formats.write_delphes, "uproot"),
    ("ATLAS top tagging, uncompressed", "atlas.h5", jet_formats.write_atlas, "h5py.Dataset"),
    ("ParT's quark/gluon", "qg.parquet", jet_formats.write_converted_qg, "awkward.from_parquet"),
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
    for files, factor in ((JET_FILES, 1.3), (JOINED_OR_CONVERTED_FILES, 1.5)):
        for name, file, write, library in files:
            path = partial(jet_file, file, write)
            yield _row(name, 10_000, "jets", "jets.read", path, library, factor)
    for name, suffix, library in TRACK_FILES:
        path = partial(inputs.track_file, suffix=suffix)
        yield _row(name, 30_000, "tracks", "muons.read", path, library)

    def ntuple(count: int) -> Path:
        def write(path: Path) -> None:
            write_ntuple(muons.simulate(count, inputs.seed, detector="run2"), path)

        return inputs.file(f"{count}-ntuple.root", write)

    name = "EMTFNtuple, matched to muons"
    yield _row(name, 30_000, "tracks", "muons.read", ntuple, "uproot", 1.5, labelled=True)


def _row(
    name: str,
    small: int,
    unit: str,
    function: str,
    path: Callable[[int], Path],
    library: str,
    factor: float = 1.3,
    **options: bool,
) -> Row:
    ours = Call("library.call", {"function": function, "paths": path, **options})
    bare = Call("bare_readers.read", {"library": library, "path": path})
    sides = ours, f"`{library}`", [bare]
    return Row(name, small_and_large(small), unit, *sides, Target(1 / factor), shows="total")
