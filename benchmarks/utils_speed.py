"""Time the array helpers of one library on the jets of SAMPLE, repeated.

Run it once with hepnets and once, in an environment that has EnergyFlow, with energyflow.
"""

import argparse
import importlib
import time
from collections.abc import Callable

import numpy as np

IMAGE = {"nb_chan": 2, "charged_counts_only": True}
LOOPED_SHARE = 10  # a loop over a tenth of the jets tells the time of the whole


def report(
    name: str, job: Callable[[np.ndarray], object], data: np.ndarray, scale: int = 1
) -> None:
    seconds = []
    for _ in range(2):
        copy = data.copy()  # several helpers work in place
        start = time.perf_counter()
        job(copy)
        seconds.append(time.perf_counter() - start)
    print(f"{name:28} {scale * min(seconds):.4f} s")


def centre_in_a_loop(jets: np.ndarray) -> None:
    for jet in jets:
        real = jet[:, 0] > 0
        pt = jet[real, 0]
        jet[real, 1:3] -= pt @ jet[real, 1:3] / pt.sum()
        jet[real, 0] = pt / pt.sum()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", choices=["hepnets", "energyflow"])
    parser.add_argument("sample", help="an .npz in EnergyFlow's layout, with PDG codes")
    parser.add_argument("--jets", type=int, default=100_000)
    arguments = parser.parse_args()
    utils = importlib.import_module(f"{arguments.library}.utils")
    with np.load(arguments.sample) as file:
        rows = np.arange(arguments.jets) % len(file["y"])
        jets, labels = file["X"][rows].astype(np.float64), file["y"][rows]
    some = jets[: len(jets) // LOOPED_SHARE]

    def pixelate_in_a_loop(part: np.ndarray) -> np.ndarray:
        return np.asarray([utils.pixelate(jet, **IMAGE) for jet in part])

    report("data_split", lambda x: utils.data_split(x, labels, val=0.1), jets)
    report("to_categorical", utils.to_categorical, labels)
    report("remap_pids", lambda x: utils.remap_pids(x, error_on_unknown=False), jets)
    report("pixelate, jet by jet", pixelate_in_a_loop, some, LOOPED_SHARE)
    images = np.tile(pixelate_in_a_loop(some), (LOOPED_SHARE, 1, 1, 1))
    report("zero_center", utils.zero_center, images)
    report("standardize", lambda x: utils.standardize(x, channels=None), images)
    report("centring, jet by jet", centre_in_a_loop, some, LOOPED_SHARE)
    if arguments.library == "hepnets":
        from hepnets.jets import Jets
        from hepnets.jets.features import centred, observables

        report("pixelate, all at once", lambda x: utils.pixelate(x, **IMAGE), jets)
        report("Jets.from_arrays", lambda x: Jets.from_arrays(*x.transpose(2, 0, 1)), jets)
        ragged = Jets.from_arrays(*jets.transpose(2, 0, 1))
        report("centred", lambda _: centred(ragged), labels)
        report("observables", lambda _: observables(ragged), labels)


if __name__ == "__main__":
    main()
