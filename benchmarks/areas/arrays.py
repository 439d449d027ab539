"""Preparing jets beside EnergyFlow's helpers, and the muon curves beside the study's loop."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from suite.inputs import Inputs
from suite.processes import Call, Environment
from suite.rows import Agreement, Row, Target, small_and_large

HELPERS = [
    ("Centring", "centring", 10_000, Target(10)),
    ("`remap_pids`", "remap_pids", 10_000, Target(10)),
    ("Images", "images", 10_000, Target(10)),
    ("Images, jet by jet", "images_one_by_one", 500, Target()),
    ("`zero_center` and `standardize`", "image_scaling", 1000, Target()),
    ("`to_categorical` and `data_split`", "data_split", 10_000, Target()),
]


def rows(inputs: Inputs, energyflow: Environment) -> Iterator[Row | Agreement]:
    for name, job, small, target in HELPERS:
        ours = Call(f"arrays.{job}", {"library": "hepnets", "path": inputs.jet_file})
        peer = Call(f"arrays.{job}", {"library": "energyflow", "path": inputs.jet_file}, energyflow)
        sizes = small_and_large(small)
        yield Row(name, sizes, "jets", ours, "EnergyFlow", [peer], target, shows="total")

    def momenta(count: int) -> Path:
        """A spectrum that is flat in 1/pT, and the same smeared by 25%."""
        random = np.random.default_rng(inputs.seed)
        true = 1 / random.uniform(1 / 7000, 1 / 2, count).astype(np.float32)
        predicted = true * np.exp(0.25 * random.standard_normal(count, np.float32))
        return inputs.arrays(f"pt-{count}", lambda: {"true": true, "predicted": predicted})

    ours, loop = (Call(f"curves.{job}", {"path": momenta}) for job in ("ours", "threshold_loop"))
    name, beside = "F1 and accuracy curves", "a scikit-learn loop"
    yield Agreement(f"{name}: values", 20_000, "tracks", ours, beside, loop, 1e-12)
    sizes = small_and_large(100_000)
    yield Row(name, sizes, "tracks", ours, beside, [loop], Target(50), shows="total")
