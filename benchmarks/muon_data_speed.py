"""Time simulating into each format, reading it back and judging models on the tracks.

python benchmarks/muon_data_speed.py [--tracks N] [--judged FILE]
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from hepnets import muons
from hepnets.muons.judging import metrics
from hepnets.muons.judging.contrast import contrast

MODELS = 12


@contextmanager
def timed(what: str, tracks: int) -> Iterator[None]:
    start = time.perf_counter()
    yield
    seconds = time.perf_counter() - start
    print(f"{what:28} {seconds:6.2f} s {tracks / seconds:12,.0f} tracks/s")


def time_formats(tracks: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for suffix in (".npz", ".csv", ".parquet"):
            path = Path(folder) / f"tracks{suffix}"
            with timed(f"simulate into {suffix}", tracks):
                muons.simulate_to_file(path, tracks)
            with timed(f"read {suffix} ({path.stat().st_size / 1e6:.0f} MB)", tracks):
                muons.read(path, labelled=True)


def time_judging(path: Path) -> None:
    """The predictions are the truth smeared by 25%: only the time is of interest."""
    tracks = muons.read(path, labelled=True)
    rng = np.random.default_rng(0)
    true_gev = tracks.pt_gev
    predicted = {
        f"model {number}": true_gev * np.exp(0.25 * rng.standard_normal(len(tracks), np.float32))
        for number in range(MODELS)
    }
    pt = predicted["model 0"]
    columns = {"pt": pt, "pt_low": 0.8 * pt, "pt_high": 1.25 * pt, "charge": np.ones_like(pt)}
    calibration = metrics.calibrate(true_gev, pt)
    with timed("judge one model", len(tracks)):
        metrics.judge(tracks, columns, calibration)
    with timed(f"contrast {MODELS} models", len(tracks)):
        contrast(true_gev, predicted)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--tracks", type=int, default=500_000)
    parser.add_argument("--judged", type=Path, help="time the metrics on this file instead")
    arguments = parser.parse_args()
    if arguments.judged:
        time_judging(arguments.judged)
    else:
        time_formats(arguments.tracks)


if __name__ == "__main__":
    main()
