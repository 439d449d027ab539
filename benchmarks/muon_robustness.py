"""Rate, plateau and the cost of one outlying hit, for muon runs at equal efficiency at 22 GeV.

    python benchmarks/muon_robustness.py BDT_RUN RUN...

The tracks are simulated, with the detector that suits the runs. Rates are over the first run's.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from hepnets.muons import Tracks, simulate
from hepnets.muons.inputs import DETECTORS
from hepnets.muons.judging import trigger
from hepnets.muons.judging.contrast import RATE_RATIO, contrast
from hepnets.muons.judging.metrics import study_curves
from hepnets.muons.simulator.gun import simulated_parts
from hepnets.muons.tracks import CSC_SLOTS, MASK, PHI
from hepnets.reporting.content import shown
from hepnets.workflows import open_run

OUTLIER_UNITS, OUTER_SLOTS = (20, 250), (2, 3, 4)


def with_outlier(tracks: Tracks, slot: int) -> Tracks:
    rng, hits = np.random.default_rng(slot), tracks.hits.copy()
    size = np.exp(rng.uniform(*np.log(OUTLIER_UNITS), len(hits)))
    hits[:, slot, PHI] += np.rint(rng.choice([-1, 1], len(hits)) * size)
    return replace(tracks, hits=hits)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("runs", type=Path, nargs="+")
    parser.add_argument("--tracks", type=int, default=5_000_000)
    arguments = parser.parse_args()

    models = {str(run): open_run(run).predictor for run in arguments.runs}
    detector = DETECTORS[next(iter(models.values())).inputs.words]
    parts = [
        [part.pt_gev, *(model.predict(part)["pt"] for model in models.values())]
        for part in simulated_parts(arguments.tracks, 2, None, False, detector)
    ]
    true_gev, *columns = np.concatenate(parts, axis=1)
    predicted = dict(zip(models, columns, strict=True))
    hard = simulate(20_000, 3, (25, 100), detector=detector)
    hard = hard[(hard.mode == 15) & (hard.hits[:, OUTER_SLOTS, MASK] == 0).all(axis=1)]
    window = trigger.at_threshold(true_gev, trigger.MAIN_THRESHOLD_GEV)

    for name, versus in contrast(true_gev, predicted).items():
        pt, cut = predicted[name], trigger.working_cut(predicted[name][window])
        curves = study_curves(true_gev, pt)
        print(f"{name}\n  rate ratio {shown(versus['versus_first'], RATE_RATIO)}")
        print("  F1 at 20 and 25 GeV {:.4f} {:.4f}".format(*np.take(curves["f1"], [20, 25])))
        print(f"  MAE at 20 GeV {curves['mae'][20]:.2f}")
        for low in (25, 70):
            print(f"  passing over {low} GeV {np.mean(pt[true_gev >= low] >= cut):.2%}")
        spoilt = {"none": hard} | {CSC_SLOTS[s]: with_outlier(hard, s) for s in OUTER_SLOTS}
        for where, tracks in spoilt.items():
            lost = np.mean(models[name].predict(tracks)["pt"] < cut)
            print(f"  lost, outlier in {where} {lost:.1%}")


if __name__ == "__main__":
    main()
