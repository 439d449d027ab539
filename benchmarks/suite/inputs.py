"""The benchmarks' data, made on first use in a scratch folder."""

import itertools
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from hepnets import jets, muons
from hepnets.jets.features import centred
from suite.jet_formats import energyflow_arrays

CACHED_SAMPLE = Path(__file__).parents[2] / "build" / "benchmark-jets.npz"
PYTHIA_JETS = 4000
SLOTS = 139  # those of the first file of EnergyFlow's quark and gluon set


@dataclass
class Inputs:
    """Each method that takes a count can stand as an argument of a `Call` or a `Command`."""

    folder: Path
    seed: int
    jet_files: Sequence[str] = ()
    _numbers: itertools.count = field(default_factory=itertools.count)

    @property
    def origin(self) -> str:
        names = ", ".join(Path(file).name for file in self.jet_files)
        source = names or f"{PYTHIA_JETS:,} Pythia quark and gluon jets"
        return f"Jets drawn from {source} and rotated; simulated muons; seed {self.seed}."

    @cached_property
    def sample(self) -> jets.Jets:
        if not self.jet_files and not CACHED_SAMPLE.exists():
            print(f"Simulating {CACHED_SAMPLE}, once", file=sys.stderr)
            CACHED_SAMPLE.parent.mkdir(exist_ok=True)
            jets.generate("qg", PYTHIA_JETS, seed=self.seed, out=CACHED_SAMPLE)
        return jets.read(self.jet_files or CACHED_SAMPLE)

    @property
    def slots(self) -> int:
        return max(SLOTS, int(self.sample.counts.max()))

    def jets(self, count: int, part: int = 0, label: int | None = None) -> jets.Jets:
        """Jets drawn from the sample, each turned about the beam. Every `part` is another draw."""
        random = np.random.default_rng([self.seed, count, part])
        rows = len(self.sample) if label is None else np.flatnonzero(self.sample.labels == label)
        drawn = self.sample[random.choice(rows, count)]
        # As in EnergyFlow's files, whose helpers need it, no jet is cut at the seam of φ.
        axes = np.repeat(random.uniform(0, 2 * np.pi, count).astype(np.float32), drawn.counts)
        return replace(drawn, phi=axes + centred(drawn).dphi, groups=None)

    def file(self, name: str, write: Callable[[Path], object]) -> Path:
        path = self.folder / name
        if not path.exists():
            write(path)
        return path

    def arrays(self, name: str, make: Callable[[], dict[str, np.ndarray]]) -> Path:
        return self.file(f"{name}.npz", lambda path: np.savez(path, **make()))

    def new_path(self, suffix: str = "") -> Callable[[int], Path]:
        """An argument that names another unused path in every round."""
        return lambda _: self.folder / f"output-{next(self._numbers)}{suffix}"

    def jet_file(self, count: int, part: int = 0) -> Path:
        """EnergyFlow's layout and precision, uncompressed."""
        name = f"jets-{count}-{part}"
        return self.arrays(name, lambda: energyflow_arrays(self.jets(count, part), self.slots))

    def particles(self, count: int, counts: np.ndarray | None = None) -> dict[str, np.ndarray]:
        """Rows of (z, Δy, Δφ) end to end. With `counts`, jets are cut and joined to those."""
        drawn = self.jets(count)
        rows = np.transpose(centred(drawn))
        if counts is None:
            return {"particles": rows, "counts": drawn.counts, "labels": drawn.labels}
        rows = np.resize(rows, (counts.sum(), 3))
        return {"particles": rows, "counts": counts, "labels": drawn.labels}

    def track_file(self, count: int, suffix: str = ".npz") -> Path:
        def write(path: Path) -> None:
            muons.simulate_to_file(path, count, seed=self.seed + count)

        return self.file(f"tracks-{count}{suffix}", write)

    def track_features(self, count: int) -> Path:
        """For the peers: the same tracks as standardised (tracks, 4 stations, 7), with road."""

        def make() -> dict[str, np.ndarray]:
            tracks = muons.read(self.track_file(count), labelled=True)
            features = {"stations": tracks.hits[:, [0, 2, 3, 4]], "road": tracks.road}
            scaled = {name: (x - x.mean(0)) / (x.std(0) + 1e-3) for name, x in features.items()}
            return scaled | {"pt": tracks.pt_gev}

        return self.arrays(f"features-{count}", make)
