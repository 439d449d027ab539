"""The size of fixed-point muon runs, and their 22 GeV trigger beside other runs'."""

import argparse

import numpy as np

from hepnets.cli.commands import show
from hepnets.muons.judging import trigger
from hepnets.muons.judging.contrast import RATE_RATIO, contrast
from hepnets.muons.judging.plateau import HARD_GEV
from hepnets.muons.tracks import MASK, Tracks
from hepnets.reporting.content import Table, shown
from hepnets.workflows import open_run
from muon_robustness import OUTER_SLOTS, with_outlier

SIZES = ("luts", "flip_flops", "dsps", "stages")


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
    dither = np.random.default_rng(0).uniform(0, 1e-4, len(tracks))
    untied = contrast(tracks.pt_gev, {folder: pt + dither for folder, pt in predicted.items()})
    window = trigger.at_threshold(tracks.pt_gev, trigger.MAIN_THRESHOLD_GEV)
    is_hard = tracks.pt_gev >= HARD_GEV
    hard = tracks[is_hard]
    complete = hard[(hard.mode == 15) & (hard.hits[:, OUTER_SLOTS, MASK] == 0).all(axis=1)]
    damaged = Tracks.concatenate([with_outlier(complete, slot) for slot in OUTER_SLOTS])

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
