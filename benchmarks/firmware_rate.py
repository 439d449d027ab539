"""The size of fixed-point muon runs, and their 22 GeV trigger rate beside other runs'."""

import argparse

import numpy as np

from hepnets.cli.commands import show
from hepnets.muons.judging import trigger
from hepnets.muons.judging.contrast import RATE_RATIO, contrast
from hepnets.reporting.content import Table, shown
from hepnets.workflows import open_run

SIZES = ("luts", "flip_flops", "dsps", "stages")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tracks", help="a file that none of the runs was trained on")
    parser.add_argument("runs", nargs="+", help="run folders; rates are divided by the first's")
    arguments = parser.parse_args()

    runs = {folder: open_run(folder) for folder in arguments.runs}
    tracks = runs[arguments.runs[0]].read(arguments.tracks, labelled=True)
    predicted = {folder: run.predict(tracks)["pt"] for folder, run in runs.items()}
    window = trigger.at_threshold(tracks.pt_gev, trigger.MAIN_THRESHOLD_GEV)
    rows = []
    for folder, figures in contrast(tracks.pt_gev, predicted).items():
        # A pT word has steps, so its highest cut that keeps 90% usually keeps more.
        pt_gev = predicted[folder][window]
        efficiency = np.mean(pt_gev >= trigger.cut_and_interval(pt_gev)[0])
        sizes = [str(runs[folder].record.get("firmware", {}).get(name, "")) for name in SIZES]
        rate = shown(figures["versus_first"], RATE_RATIO)
        rows.append([folder, rate, f"{efficiency:.1%}", *sizes])
    show(Table(f"{len(tracks):,} tracks", ["run", "rate ratio", "efficiency", *SIZES], rows))


if __name__ == "__main__":
    main()
