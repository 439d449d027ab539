"""The array helpers of hepnets or of EnergyFlow, on padded jets in double precision."""

from collections.abc import Callable
from functools import lru_cache
from importlib import import_module

import numpy as np

Job = Callable[[], object]

IMAGE = {"nb_chan": 2, "charged_counts_only": True}


def centring(library: str, path: str) -> Job:
    """From the padded array: for EnergyFlow the loop of its examples, which works in place."""
    X = _jets(path).copy()
    if library == "hepnets":
        from hepnets.utils import center_jets

        return lambda: center_jets(X)

    def loop() -> None:
        for jet in X:
            real = jet[:, 0] > 0
            jet[real, 1:3] -= np.average(jet[real, 1:3], weights=jet[real, 0], axis=0)
            jet[real, 0] /= jet[:, 0].sum()

    return loop


def remap_pids(library: str, path: str) -> Job:
    utils, X = import_module(f"{library}.utils"), _jets(path).copy()
    return lambda: utils.remap_pids(X, error_on_unknown=False)


def images(library: str, path: str) -> Job:
    """In one call, which EnergyFlow does not offer."""
    if library != "hepnets":
        return images_one_by_one(library, path)
    utils, X = import_module("hepnets.utils"), _jets(path)
    return lambda: utils.pixelate(X, **IMAGE)


def images_one_by_one(library: str, path: str) -> Job:
    utils, X = import_module(f"{library}.utils"), _jets(path)
    return lambda: np.asarray([utils.pixelate(jet, **IMAGE) for jet in X])


def image_scaling(library: str, path: str) -> Job:
    utils = import_module(f"{library}.utils")
    pixels = np.random.default_rng(0).random((len(_jets(path)), 33, 33, 2))
    return lambda: utils.standardize(*utils.zero_center(pixels), channels=[0, 1])


def data_split(library: str, path: str) -> Job:
    utils, X, labels = import_module(f"{library}.utils"), _jets(path), np.load(path)["y"]
    return lambda: utils.data_split(X, utils.to_categorical(labels, num_classes=2), val=0.1)


@lru_cache(maxsize=1)
def _jets(path: str) -> np.ndarray:
    return np.load(path)["X"]
