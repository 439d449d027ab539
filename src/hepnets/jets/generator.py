"""Simulated jets from Pythia and FastJet, on all cores."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from hepnets.core.cores import usable_cores
from hepnets.core.files import PathLike, atomic_path
from hepnets.data.rows import Origins
from hepnets.errors import InputError, check_choice
from hepnets.jets.jets import Jets
from hepnets.training.display import progress_bar

DEMO_SAMPLE = Path(__file__).parent / "data" / "demo_qg.npz"
MAX_JETS = 10_000_000

_PYTHIA_SEEDS = 900_000_000
# Pythia takes a quarter of a second to start, and a small job still has to fill many cores.
_JETS_IN_A_CHUNK = (100, 1000)
_CHUNKS_IN_A_CLASS = 32


def generate(
    process: str = "qg",
    jets: int = 10_000,
    *,
    seed: int = 0,
    out: PathLike | None = None,
    workers: int | None = None,
    progress: bool = True,
) -> Jets:
    """Simulate equally many jets of each class, shuffled, and write them to `out` if given.

    `process` is "qg" (gluons and quarks) or "top" (QCD and hadronic tops). The result depends
    on `process`, `jets` and `seed`, but not on `workers`, which is by default every usable core.
    """
    from hepnets.jets.simulation import PROCESSES

    check_choice("process", process, PROCESSES)
    if not 2 <= jets <= MAX_JETS:
        raise InputError(f"jets must be between 2 and {MAX_JETS:,}, not {jets}")
    if seed < 0:
        raise InputError(f"seed must not be negative, but is {seed}")
    if workers is not None and workers < 1:
        raise InputError(f"workers must be at least 1, not {workers}")
    if not (find_spec("pythia8mc") and find_spec("fastjet")):
        raise InputError("generating jets needs Pythia and FastJet: pip install 'hepnets[pythia]'")
    if out is None:
        return _simulate_all(process, jets, seed, workers, progress)
    if Path(out).is_dir():
        raise InputError(f"{out}: is a folder; name a file to write")
    with atomic_path(out, ".npz") as scratch:  # entered first: a bad path fails before the work
        sample = _simulate_all(process, jets, seed, workers, progress)
        write_npz(sample, scratch)
    return sample


def write_npz(jets: Jets, path: Path) -> None:
    """Write generated jets in EnergyFlow's layout, with their class names and event numbers."""
    assert jets.pdg_id is not None and jets.labels is not None and jets.groups is not None
    np.savez_compressed(
        path,
        X=jets.pad([jets.pt_gev, jets.rapidity, jets.phi, jets.pdg_id]),
        y=jets.labels.astype(np.float64),
        class_names=np.array(jets.class_names),
        event=jets.groups,
    )


def _simulate_all(process: str, count: int, seed: int, workers: int | None, progress: bool) -> Jets:
    import fastjet
    import joblib

    from hepnets.jets.simulation import PROCESSES, simulate

    classes = PROCESSES[process]
    labels, sizes = zip(*_chunks(count, len(classes)), strict=True)
    random = np.random.default_rng(seed)
    seeds = (1 + random.choice(_PYTHIA_SEEDS, len(sizes), replace=False)).tolist()
    # Unlike `multiprocessing`, joblib's workers neither fork nor run the caller's script again.
    pool = joblib.Parallel(min(workers or usable_cores(), len(sizes)), return_as="generator")
    jobs = zip((classes[label] for label in labels), sizes, seeds, strict=True)
    if progress:
        fastjet._swig.ClusterSequence.print_banner()  # noqa: SLF001
    parts, done = [], 0
    with progress_bar(f"Simulating {process} jets", progress) as show:
        for part in pool(joblib.delayed(simulate)(*job) for job in jobs):
            parts.append(part)
            done += len(part)
            show(done / count, f"{done:,} of {count:,}")
    ordered = replace(
        Jets.concatenate(parts),
        labels=np.repeat(labels, sizes).astype(np.int32),
        class_names=tuple(setup.name for setup in classes),
    )
    origins = Origins.of_file(f"simulated {process} jets", count)
    return replace(ordered[random.permutation(count)], origins=origins)


def _chunks(count: int, classes: int) -> list[tuple[int, int]]:
    """The label and the size of each independently seeded piece of work."""
    size = int(np.clip(count // classes // _CHUNKS_IN_A_CLASS, *_JETS_IN_A_CHUNK))
    totals = [len(range(label, count, classes)) for label in range(classes)]
    return [
        (label, min(size, total - start))
        for label, total in enumerate(totals)
        for start in range(0, total, size)
    ]
