"""Compare the muon simulator with the statistics of the real CMS sample, and time it.

    python benchmarks/simulator_validation.py dphi_quantiles.csv \
        --column-stats raw_npz_column_stats.json --plot docs/images/muon-dphi.png
    python benchmarks/simulator_validation.py --collisions collision_summary.json
"""

import argparse
import csv
import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from collision_stand_in import like_the_bin, like_the_sample
from hepnets.muons import Tracks, simulate
from hepnets.muons.readers.variables import ROAD_NAMES
from hepnets.muons.tracks import BEND, CSC_SLOTS, MASK, PHI, SLOTS
from hepnets.reporting.style import plot_style

JUDGED_STATIONS = ("ME2", "ME3", "ME4")
MAX_JUDGED_Q_OVER_PT = 0.26  # the edge of the real table nearest to 4 GeV


@dataclass(frozen=True)
class Cell:
    """The 5, 50 and 95% quantiles of one φ difference, in one bin of q/pT and one zone."""

    station: str
    zone: int
    q_over_pt: tuple[float, float]
    real: np.ndarray
    simulated: np.ndarray

    @property
    def above_4_gev(self) -> bool:
        return max(np.abs(self.q_over_pt)) <= MAX_JUDGED_Q_OVER_PT

    @property
    def median_error(self) -> float:
        """Relative, with 5 units counting as 10% where that is the looser."""
        return (self.simulated[1] - self.real[1]) / max(abs(self.real[1]), 50)

    @property
    def width_error(self) -> float:
        return np.ptp(self.simulated) / np.ptp(self.real) - 1


def compare(tracks: Tracks, quantiles: Path) -> list[Cell]:
    phi = np.where(tracks.hits[..., MASK] == 0, tracks.hits[..., PHI], np.nan).T.copy()
    q_over_pt, eta = tracks.q_over_pt.copy(), np.abs(tracks.eta)
    cells = []
    for row in csv.DictReader(quantiles.read_text().splitlines()):
        zone, station = int(row["zone"]), row["station"]
        low, high = float(row["qpt_lo"]), float(row["qpt_hi"])
        eta_low, eta_high = float(row["abs_eta_lo"]), float(row["abs_eta_hi"])
        inside = (q_over_pt >= low) & (q_over_pt < high) & (eta >= eta_low) & (eta < eta_high)
        dphi = phi[SLOTS.index(station), inside] - phi[SLOTS.index(row["reference"]), inside]
        if np.isfinite(dphi).any():
            real = np.array([float(row[f"dphi_p{level}"]) for level in ("05", "50", "95")])
            cells.append(
                Cell(station, zone, (low, high), real, np.nanpercentile(dphi, [5, 50, 95]))
            )
    return cells


def print_agreement(cells: list[Cell]) -> None:
    print("station  pT       cells  medians in 10%  worst  widths in 20%  range")

    def group(cell: Cell) -> tuple[bool, int]:
        return not cell.above_4_gev, SLOTS.index(cell.station)

    for (below, slot), members in groupby(sorted(cells, key=group), group):
        medians, widths = np.array([(abs(c.median_error), c.width_error) for c in members]).T
        print(
            f"{SLOTS[slot]:8} {'<' if below else '>'} 4 GeV {len(medians):6}"
            f"{np.sum(medians <= 0.1):16} {medians.max():6.1%}{np.sum(abs(widths) <= 0.2):15}"
            f"  {widths.min():+.0%} to {widths.max():+.0%}"
        )


def print_columns(tracks: Tracks, column_stats: Path) -> None:
    stats = json.loads(column_stats.read_text())
    real_tracks = sum(stats["Zone"]["top_values"].values())
    print("\nslot    occupancy real, simulated   bend RMS real, simulated")
    for slot, name in enumerate(SLOTS):
        bend = tracks.hits[tracks.hits[:, slot, MASK] == 0, slot, BEND]
        real = stats[f"BendingAngle_{slot}"]
        values, counts = np.array(list(real["top_values"].items()), float).T
        real_rms = real.get("Standard deviation") or np.sqrt(np.average(values**2, weights=counts))
        print(
            f"{name:7} {1 - real['Missing'] / real_tracks:14.1%} {len(bend) / len(tracks):10.1%}"
            f" {real_rms:15.2f} {bend.std():10.2f}"
        )
    print("\ncolumn               mean ± RMS real, simulated")
    for name, column in zip([*ROAD_NAMES, "q/pt"], [*tracks.road.T, tracks.q_over_pt], strict=True):
        real = stats[name]
        print(
            f"{name:20} {real['Mean']:6.2f} ± {real['Standard deviation']:<7.3g}"
            f"{column.mean(dtype=float):6.2f} ± {column.std(dtype=float):.3g}"
        )


def plot(cells: list[Cell], path: Path) -> None:
    zones = {0: "2.15–2.4", 2: "1.8–1.98", 5: "1.2–1.55"}
    figure = Figure(figsize=(10, 7.5), layout="constrained")
    grid = figure.subplots(len(zones), len(JUDGED_STATIONS), sharex=True, sharey="row")
    for (zone, eta), row in zip(zones.items(), grid, strict=True):
        for station, axes in zip(JUDGED_STATIONS, row, strict=True):
            shown = [cell for cell in cells if (cell.zone, cell.station) == (zone, station)]
            centres = [np.mean(cell.q_over_pt) for cell in shown]
            low, median, high = np.array([cell.simulated for cell in shown]).T
            axes.fill_between(centres, low, high, alpha=0.3, linewidth=0)
            axes.plot(centres, median, label="simulated")
            low, median, high = np.array([cell.real for cell in shown]).T
            axes.errorbar(centres, median, [median - low, high - median], fmt="ok", label="real")
            axes.set_title(f"{station} − ME1, |η| {eta}")
    grid[0, 0].legend()
    figure.supxlabel("q/pT (1/GeV)", size="large")
    figure.supylabel("Δφ (units of 1/60°): median and 5–95%", size="large")
    figure.savefig(path, dpi=75)


class Row(NamedTuple):
    """One figure of the collision muons, and the same of the Run-2 detector."""

    name: str
    muons: int
    real: np.ndarray
    simulated: np.ndarray


def collision_rows(summary: Path, tracks: int) -> Iterator[Row]:
    """The 16, 50 and 84% quantiles of Δφ, and the shares of ME1 steps below, at and above 0."""
    for pt_bin in json.loads(summary.read_text())["collision"]["by_pt"]:
        if (first := pt_bin["first_station"]) == "all":
            continue
        sample = like_the_bin(pt_bin, tracks, seed=1)
        sample = sample[sample.hits[:, SLOTS.index(first), MASK] == 0]
        hits = sample.hits[:, [SLOTS.index(first), 2, 3, 4]]
        signed = np.where(hits[..., MASK:] == 0, hits, np.nan).T * -np.sign(sample.q_over_pt)
        where = "{}–{} GeV, {}".format(*pt_bin["pt_gev"], first)
        for station in (1, 2, 3):
            if real := pt_bin[f"dphi_{station}{station + 1}"]:
                dphi = signed[PHI, station] - signed[PHI, station - 1]
                name, simulated = f"Δφ{station}{station + 1}", np.nanpercentile(dphi, [16, 50, 84])
                yield Row(f"{where}: {name}", real["n"], np.array(real["q"][1:4]), simulated)
        for station in (1, 2):
            real, steps = pt_bin[f"step_{station}"], signed[BEND, station - 1]
            shares = np.add.reduceat(real["shares_from_minus4_to_4"], [0, 4, 5])
            counts = np.array([np.sum(steps < 0), np.sum(steps == 0), np.sum(steps > 0)])
            yield Row(f"{where}: step {station}", real["n"], shares, counts / counts.sum())


def print_collisions(summary: Path, tracks: int) -> None:
    print(f"{'':30}muons  real                   simulated")
    for name, muons, real, simulated in collision_rows(summary, tracks):
        print(f"{name:30}{muons:5}  {real.round(2)!s:23}{simulated.round(2)}")
    numbers = json.loads(summary.read_text())
    sample = like_the_sample(numbers, times=30, seed=1)
    print("\nmode  share real, simulated")
    for mode, share in numbers["collision"]["mode_shares"].items():
        print(f"{mode:>4} {share:11.1%} {np.mean(sample.mode == int(mode)):10.1%}")
    hits = sample.hits[(sample.pt_gev > 25) & (sample.hits[:, 2:4, MASK] == 0).all(axis=1)]
    print(f"over 25 GeV, |Δφ23| > 20: {np.mean(abs(hits[:, 3, PHI] - hits[:, 2, PHI]) > 20):.1%}")
    print(f"with an RPC hit: {np.mean(~sample.hits[:, len(CSC_SLOTS) :, MASK].all(axis=1)):.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("quantiles", type=Path, nargs="?")
    parser.add_argument("--collisions", type=Path, help="compare the Run-2 detector instead")
    parser.add_argument("--column-stats", type=Path)
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--tracks", type=int, default=1_000_000)
    arguments = parser.parse_args()

    if arguments.collisions:
        print_collisions(arguments.collisions, arguments.tracks // 50)
        return
    if not arguments.quantiles:
        parser.error("give the quantiles, or --collisions")
    start = time.perf_counter()
    tracks = simulate(arguments.tracks, seed=1)
    print(f"{len(tracks) / (time.perf_counter() - start):,.0f} tracks/s\n")
    cells = compare(tracks, arguments.quantiles)
    print_agreement(cells)
    if arguments.column_stats:
        print_columns(tracks, arguments.column_stats)
    if arguments.plot:
        with plot_style():
            plot(cells, arguments.plot)


if __name__ == "__main__":
    main()
