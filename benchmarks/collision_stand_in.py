"""Estimate how a run would do on collision muons, before and after `align`. All is simulated.

    python benchmarks/collision_stand_in.py collision_summary.json RUN --baseline BDT_RUN

The stand-in has the pT spectrum and the size of the summary's sample, in a Run-2 detector with
fixed offsets as large as the summary shows. Each trial draws other offsets and other muons.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

import numpy as np

from hepnets.muons import Tracks, simulate
from hepnets.muons.alignment.offsets import SHAPE, Alignment
from hepnets.muons.models.aligning import alignable, aligned
from hepnets.workflows import open_run

MAX_ETA = 2.4
# The RMS over φ of each slot's offset, in its inner and its outer ring.
OFFSET_UNITS = ((6.5, 6.5), (3.0, 3.0), (1.5, 0.9), (1.5, 0.9), (2.2, 1.2))
IS_OUTER = [1, 0, 1, 1, 0]  # for the rings of an `Alignment`
HARD_GEV, SOFT_GEV, EFFICIENCY = 25, 15, 0.943  # the deployed trigger's, on the real sample


def like_the_bin(pt_bin: dict, tracks: int, seed: int) -> Tracks:
    """Run-2 tracks with the range and the median pT of one bin of the summary."""
    low, high = max(pt_bin["pt_gev"][0], 1), pt_bin["pt_gev"][1]
    high = min(high, 1 / (2 / pt_bin["median_pt"] - 1 / low))
    fired = simulate(2 * tracks, seed, (low, high), detector="run2")
    return fired[np.flatnonzero(np.abs(fired.eta) < MAX_ETA)[:tracks]]


def like_the_sample(summary: dict, times: int, seed: int) -> Tracks:
    """So many times the collision sample, shuffled. Its misalignment is still each track's own."""
    bins = [one for one in summary["collision"]["by_pt"] if one["first_station"] == "all"]
    scale = times * summary["collision"]["tracks"] / sum(one["tracks"] for one in bins)
    parts = [
        like_the_bin(b, round(scale * b["tracks"]), 100 * seed + i) for i, b in enumerate(bins)
    ]
    tracks = Tracks.concatenate(parts)
    return tracks[np.random.default_rng(seed).permutation(len(tracks))]


def fixed_offsets(rng: np.random.Generator) -> Alignment:
    terms = rng.normal(size=(2, SHAPE[1], 2, SHAPE[3]))
    terms[:, 0, 1] = terms[:, 0, 0]
    terms /= np.sqrt((terms**2 @ [1, 0.5, 0.5]).mean(axis=0))[..., None]
    return Alignment((terms * np.array(OFFSET_UNITS)[..., None])[:, :, IS_OUTER])


def figures(tracks: Tracks, columns: dict) -> dict[str, float]:
    true_gev, pt = tracks.pt_gev, np.nan_to_num(columns["pt"])
    low, median, high = np.quantile((pt / true_gev)[abs(true_gev - 37.5) < 12.5], [0.16, 0.5, 0.84])
    cut = np.quantile(pt[true_gev > HARD_GEV], 1 - EFFICIENCY)
    found = {
        "width": (high - low) / 2,
        "median": median,
        "soft passing (%)": 100 * np.mean(pt[true_gev < SOFT_GEV] >= cut),
    }
    if "charge" in columns:
        inside = (columns["pt_low"] <= true_gev) & (true_gev <= columns["pt_high"])
        found["wrong charge (%)"] = 100 * np.mean(columns["charge"] * tracks.q_over_pt < 0)
        found["interval holds (%)"] = 100 * inside.mean()
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("summary", type=Path)
    parser.add_argument("run", type=Path)
    parser.add_argument("--baseline", type=Path, action="append", default=[])
    parser.add_argument("--trials", type=int, default=10)
    parser.add_argument("--left", type=float, default=0, help="misalignment that no fit can mend")
    arguments = parser.parse_args()

    summary = json.loads(arguments.summary.read_text())
    network = alignable(open_run(arguments.run).predictor, str(arguments.run))
    models = {run.name: open_run(run).predictor for run in arguments.baseline}
    models["unchanged"] = network
    muons = summary["collision"]["tracks"]
    pool, rows = like_the_sample(summary, 2 * arguments.trials + 1, 7), defaultdict(list)
    for trial in range(arguments.trials):
        tracks = pool[2 * trial * muons :][: 2 * muons]
        tracks = fixed_offsets(np.random.default_rng(trial)).imposed(tracks, arguments.left)
        fitted, others = tracks[:muons], tracks[muons:]
        result = aligned(network, fitted)
        predicted = {name: model.predict(others) for name, model in models.items()}
        predicted["offsets alone"] = network.predict(result.predictor.alignment.corrected(others))
        predicted["aligned"] = result.predictor.predict(others)
        for name, columns in predicted.items():
            rows[name].append(figures(others, columns))
        rows["its cross-validation"].append(figures(fitted, result.held_out))
        rows["misalignment left"].append({"share": result.facts["misalignment_left"]})
    for name, trials in rows.items():
        each = {key: [trial[key] for trial in trials] for key in trials[0]}
        shown = (f"{key} {np.mean(v):.3g} ± {np.std(v):.2g}" for key, v in each.items())
        print(f"{name:23}", "; ".join(shown))


if __name__ == "__main__":
    main()
