"""The size of fixed-point muon runs, and their 22 GeV trigger beside other runs'."""

import argparse
from dataclasses import replace

import numpy as np

from hepnets.cli.commands import show
from hepnets.muons.judging import trigger
from hepnets.muons.judging.contrast import RATE_RATIO, contrast
from hepnets.muons.tracks import CSC_SLOTS, MASK, PHI
from hepnets.reporting.content import Table, shown
from hepnets.workflows import open_run

SIZES = ("luts", "flip_flops", "dsps", "stages")
HARD_GEV = 25
OUTLIER_UNITS = (30, 100)


def with_an_outlier(tracks, random):
    """One CSC hit of each track is moved in φ, to either side."""
    hits, rows = tracks.hits.copy(), np.arange(len(tracks))
    is_there = hits[:, : len(CSC_SLOTS), MASK] == 0
    slots = (is_there * random.random(is_there.shape)).argmax(axis=1)
    shifts = random.choice([-1, 1], len(rows)) * random.integers(*OUTLIER_UNITS, len(rows))
    hits[rows, slots, PHI] += shifts * is_there[rows, slots]
    return replace(tracks, hits=hits)


def percent(passed):
    share = passed.mean()
    return f"{100 * share:.2f} ± {100 * np.sqrt(share * (1 - share) / len(passed)):.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tracks", help="a file that none of the runs was trained on")
    parser.add_argument("runs", nargs="+", help="run folders; rates are divided by the first's")
    arguments = parser.parse_args()

    runs = {folder: open_run(folder) for folder in arguments.runs}
    tracks = runs[arguments.runs[0]].read(arguments.tracks, labelled=True)
    predicted = {folder: run.predict(tracks)["pt"] for folder, run in runs.items()}
    # A pT word has steps, so its highest cut that keeps 90% keeps more. With its ties broken at
    # random it keeps just 90%, wherever the steps lie.
    random = np.random.default_rng(0)
    dither = random.uniform(0, 1e-4, len(tracks))
    untied = contrast(tracks.pt_gev, {folder: pt + dither for folder, pt in predicted.items()})
    window = trigger.at_threshold(tracks.pt_gev, trigger.MAIN_THRESHOLD_GEV)
    is_hard = tracks.pt_gev >= HARD_GEV
    damaged = with_an_outlier(tracks[is_hard], random)

    rows = []
    for folder, figures in contrast(tracks.pt_gev, predicted).items():
        run, pt_gev = runs[folder], predicted[folder]
        cut_gev = trigger.working_cut(pt_gev[window])
        rates = [shown(one["versus_first"], RATE_RATIO) for one in (figures, untied[folder])]
        judged = pt_gev[window], pt_gev[is_hard], run.predict(damaged)["pt"]
        sizes = [str(run.record.get("firmware", {}).get(name, "")) for name in SIZES]
        rows.append([folder, *rates, *(percent(pt >= cut_gev) for pt in judged), *sizes])
    shares = ["at 22 GeV (%)", "plateau (%)", "with an outlier (%)"]
    header = ["run", "rate ratio", "at just 90%", *shares, *SIZES]
    show(Table(f"{len(tracks):,} tracks", header, rows))


if __name__ == "__main__":
    main()
