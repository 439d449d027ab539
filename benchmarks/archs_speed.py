"""`hepnets.archs` beside `energyflow.archs`, taking turns on the same jets.

    python benchmarks/archs_speed.py [JETS.npz] --peer-python /path/to/energyflow/bin/python

EnergyFlow gets its best allocator settings and its best batch size for prediction; hepnets gets
its defaults. Each ratio is taken within one round. A first round, which compiles, is not counted.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from peers import Ask, ratio, worker

from hepnets import jets
from hepnets.jets.features import centred
from hepnets.jets.images import jet_images

FIT_BATCH = {"PFN": 500, "EFN": 500, "CNN-8": 100, "CNN-32": 100, "DNN": 100}
PEER_BATCHES = (100, 500, 2000)
PARTS = (*FIT_BATCH, "padding", "memory")


def prepare(path: Path, count: int, out: Path) -> None:
    """float64 arrays, as EnergyFlow's loader gives them, in the 139 slots of its first file."""
    sample = jets.read(path)[:count]
    particles = sample.pad(centred(sample), slots=max(139, sample.counts.max())).astype(float)
    images = jet_images(sample[:2000], charged_counts=True).astype(float)
    observables = particles[:, :20, 0]
    np.savez(out, particles=particles, images=images, observables=observables, labels=sample.labels)
    print(
        f"{len(sample):,} jets of {sample.counts.mean():.1f} particles, {particles.shape[1]} slots"
    )


def in_turns(rounds: int, *sides: tuple) -> np.ndarray:
    """(sides, rounds) seconds a row, where each side is an `Ask` and its words."""
    times = [[ask(*words)["seconds"] for ask, *words in sides] for _ in range(rounds + 1)]
    return np.transpose(times[1:])


def versus(name: str, ours: Ask, peer: Ask, rounds: int) -> Iterator[str]:
    tried = in_turns(1, *((peer, name, "predict", size) for size in PEER_BATCHES))
    best, batch = PEER_BATCHES[tried.argmin()], FIT_BATCH[name]
    jobs = {"fit": (batch, batch), "predict": (0, best), "evaluate": (0, best), "one": (0, 0)}
    for job, (own_size, peer_size) in jobs.items():
        times = in_turns(rounds, (ours, name, job, own_size), (peer, name, job, peer_size))
        shown = [
            f"{1e3 * seconds:.2f} ms" if job == "one" else f"{round(1 / seconds, -2):,.0f}/s"
            for seconds in np.median(times, axis=1)
        ]
        label = "predict one jet" if job == "one" else job
        yield f"| {name} {label} | {' | '.join(shown)} | {ratio(*times)} |"


def padding_cost(ours: Ask, rounds: int) -> Iterator[str]:
    for name in ("PFN", "EFN"):
        for job, size in (("fit", 500), ("predict", 0)):
            times = in_turns(rounds, *((ours, name, job, size, slots) for slots in (150, 1000)))
            yield f"{name} {job}: 1,000 slots take {ratio(*times)} times as long as 150"


def peak_memory(python: str, library: str, prepared: Path) -> str:
    """In a new process and with glibc's defaults, which keep the least."""
    with worker(python, "archs_worker.py", library, prepared, env={}) as ask:
        ask("PFN", "fit", 500)
        return (
            f"{library}: PFN fit and predict peak at {ask('PFN', 'predict', 500)['peak_mb']:.0f} MB"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", nargs="?", type=Path, default=jets.DEMO_SAMPLE)
    parser.add_argument("--peer-python", required=True, help="a Python with energyflow[archs]")
    parser.add_argument("--jets", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        prepared = Path(folder) / "jets.npz"
        prepare(arguments.file, arguments.jets, prepared)
        if "memory" in arguments.parts:
            print(peak_memory(sys.executable, "hepnets", prepared))
            print(peak_memory(arguments.peer_python, "energyflow", prepared))
        with (
            worker(sys.executable, "archs_worker.py", "hepnets", prepared, env={}) as ours,
            worker(arguments.peer_python, "archs_worker.py", "energyflow", prepared) as peer,
        ):
            print("| | hepnets | EnergyFlow | ratio (range) |\n|---|---|---|---|")
            for name in (part for part in arguments.parts if part in FIT_BATCH):
                print(*versus(name, ours, peer, arguments.rounds), sep="\n", flush=True)
            if "padding" in arguments.parts:
                print(*padding_cost(ours, arguments.rounds), sep="\n")


if __name__ == "__main__":
    main()
