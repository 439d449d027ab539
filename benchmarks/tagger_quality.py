"""`flow` and `flow-safe` against EnergyFlow's PFN-ID and EFN, on the same jets and split.

    python benchmarks/tagger_quality.py quality FILES... --peer-python PYTHON --cache FOLDER
    python benchmarks/tagger_quality.py time FILES... --peer-python PYTHON --cache FOLDER

`quality` gives means over seeds on the test split. `time` gives the wall time in which `flow`
reaches PFN-ID's AUC, and its speed of prediction. FILES hold two classes and PDG codes, and PYTHON
has EnergyFlow installed. `flow:codes` is `flow` on those codes, and not on particle types.
Scores stay in FOLDER; delete those of a model that has changed.
"""

import argparse
import hashlib
import multiprocessing
import os
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from hepnets.data.splits import Shares, Split, fingerprint
from hepnets.jets import Jets, read
from hepnets.jets.metrics import measure
from hepnets.training.protocols import TrainingOptions
from suite.processes import PEER_AT_ITS_BEST

RIVALS = {"flow": "pfn-id", "flow:codes": "pfn-id", "flow-safe": "efn"}
FIGURES = {"auc": ".4f", "rejection_50": ".1f", "rejection_30": ".0f"}


@dataclass(frozen=True)
class Study:
    jets: Jets
    split: Split
    cache: Path
    peer_python: str

    @classmethod
    def of(cls, files, cache, peer_python):
        parts = [read(path, labelled=True) for path in files]
        digests = [fingerprint(path) for path in files]
        starts = np.cumsum([0, *map(len, parts[:-1])])
        by_file = zip(*map(Shares().rows, parts, digests), strict=True)
        split = Split(*(np.concatenate([*map(np.add, rows, starts)]) for rows in by_file))
        cache = Path(cache) / hashlib.sha256("".join(digests).encode()).hexdigest()[:12]
        cache.mkdir(parents=True, exist_ok=True)
        return cls(Jets.concatenate(parts), split, cache, peer_python)

    def theirs(self, job, model, seed):
        """What `energyflow_quality.py` writes for a job."""
        jets, data = self.jets, self.cache / "jets.npz"
        if not data.exists():
            padded = jets.pad([jets.pt_gev, jets.rapidity, jets.phi, jets.pdg_id])
            np.savez(data, X=padded, y=jets.labels, **self.split._asdict())
        out = self.cache / f"energyflow-{job}-{model}-{seed}.npz"
        if not out.exists():
            script = Path(__file__).with_name("energyflow_quality.py")
            command = [self.peer_python, script, job, data, model, str(seed), out]
            subprocess.run(command, env=os.environ | PEER_AT_ITS_BEST, check=True)
        return np.load(out)

    def ours(self, model, seed):
        out = self.cache / f"hepnets-{model}-{seed}.npz"
        if not out.exists():
            np.savez(out, **self.train(model, seed))
        return np.load(out)

    def train(self, model, seed, epochs=None):
        import keras

        from hepnets.jets.taggers import Tagger

        model, _, codes = model.partition(":")
        jets = replace(self.jets, identity="pdg_id") if codes else self.jets
        train, validation, test = (jets[rows] for rows in self.split)
        start = time.perf_counter()
        keras.utils.set_random_seed(seed)
        tagger = Tagger.build(model, train)
        tagger.fit(train, validation, TrainingOptions(epochs=epochs, seed=seed, progress=False))
        return {
            "seconds": time.perf_counter() - start,
            "validation": tagger.predict(validation)["score_1"],
            "test": tagger.predict(test)["score_1"],
        }

    def figures(self, run, part="test"):
        scores = run[part].astype(float)
        jets = self.jets[getattr(self.split, part)]
        return measure(jets, {"score_0": 1 - scores, "score_1": scores})

    def over_seeds(self, runs, part="test"):
        measured = [self.figures(run, part) for run in runs]
        return {name: np.array([one[name] for one in measured]) for name in FIGURES}


def quality(study, models, seeds):
    print(", ".join(f"{len(rows):,} {name}" for name, rows in study.split._asdict().items()))
    for model in models:
        ours = study.over_seeds(study.ours(model, seed) for seed in seeds)
        _print_means(f"hepnets {model}", ours)
        if rival := RIVALS.get(model):
            theirs = study.over_seeds(study.theirs("score", rival, seed) for seed in seeds)
            _print_means(f"EnergyFlow {rival}", theirs)
            gain = ours["auc"].mean() - theirs["auc"].mean()
            factor = ours["rejection_50"].mean() / theirs["rejection_50"].mean()
            print(f"  AUC {gain:+.4f}, rejection at 50% {factor - 1:+.0%}")


def _print_means(label, figures):
    cells = [
        f"{name} {values.mean():{FIGURES[name]}} (spread {np.ptp(values):{FIGURES[name]}})"
        for name, values in figures.items()
    ]
    print(f"{label:20}", *cells, sep="  ", flush=True)


def timing(study, seeds):
    runs = [study.theirs("score", "pfn-id", seed) for seed in seeds]
    goal = {part: study.over_seeds(runs, part)["auc"].mean() for part in ("validation", "test")}
    needed = np.mean([run["best_epoch"] for run in runs])
    first, *later = study.theirs("time", "pfn-id", 0)["epoch_seconds"]
    theirs = first + (needed - 1) * min(later)
    print(f"EnergyFlow pfn-id: {first:.1f} s + {needed - 1:.1f} epochs × {min(later):.1f} s")
    print(f"  = {theirs:.0f} s to a test AUC of {goal['test']:.4f}")
    for epochs in range(1, 31):
        # A fresh process each time, so that nothing is compiled already.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            run = process.submit(study.train, "flow", 0, epochs).result()
        auc = {part: study.figures(run, part)["auc"] for part in goal}
        print(f"flow, {epochs} epochs: {run['seconds']:.1f} s, test AUC {auc['test']:.4f}")
        if all(auc[part] >= goal[part] for part in goal):
            print(f"  1/{theirs / run['seconds']:.0f} of EnergyFlow's time")
            break
    _print_prediction_speeds(study.jets)


def _print_prediction_speeds(jets):
    from hepnets.jets.taggers import Tagger

    taggers = {model: Tagger.build(model, jets) for model in ("flow", "flow-safe", "pfn")}
    fastest = dict.fromkeys(taggers, np.inf)
    for _ in range(4):
        for model, tagger in taggers.items():
            start = time.perf_counter()
            tagger.predict(jets)
            fastest[model] = min(fastest[model], time.perf_counter() - start)
    for model, seconds in fastest.items():
        print(f"{model} predicts {len(jets) / seconds:,.0f} jets/s")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("job", choices=["quality", "time"])
    parser.add_argument("files", nargs="+")
    parser.add_argument("--peer-python", required=True, metavar="PYTHON")
    parser.add_argument("--cache", required=True, metavar="FOLDER")
    parser.add_argument("--models", nargs="+", default=list(RIVALS))
    parser.add_argument("--seeds", type=int, default=3)
    given = parser.parse_args()
    study = Study.of(given.files, given.cache, given.peer_python)
    if given.job == "quality":
        quality(study, given.models, range(given.seeds))
    else:
        timing(study, range(given.seeds))


if __name__ == "__main__":
    main()
