"""One side of archs_speed.py: the same calls on `hepnets.archs` or on `energyflow.archs`."""

import contextlib
import importlib
import json
import resource
import sys
import time
from functools import cache

import numpy as np

SETS = {"Phi_sizes": (100, 100, 128), "F_sizes": (100, 100, 100)}
CONVOLUTIONS = {"input_shape": (33, 33, 2), "filter_sizes": (8, 4, 4), "pool_sizes": 2}
MODELS = {
    "PFN": ("PFN", {"input_dim": 3, **SETS}),
    "EFN": ("EFN", {"input_dim": 2, **SETS}),
    "CNN-8": ("CNN", {**CONVOLUTIONS, "num_filters": (8, 8, 8), "dense_sizes": (50,)}),
    "CNN-32": ("CNN", {**CONVOLUTIONS, "num_filters": (32, 32, 32), "dense_sizes": (50,)}),
    "DNN": ("DNN", {"input_dim": 20, "dense_sizes": (100, 100, 100)}),
}
library, prepared = sys.argv[1:]
archs = importlib.import_module(f"{library}.archs")


@cache
def model(name: str):
    kind, options = MODELS[name]
    return getattr(archs, kind)(options, summary=False)


@cache
def data(name: str, slots: int = 0) -> tuple:
    arrays = np.load(prepared)
    x = arrays[{"CNN": "images", "DNN": "observables"}.get(MODELS[name][0], "particles")]
    if slots:
        x = np.pad(x, [(0, 0), (0, slots - x.shape[1]), (0, 0)])
    y = np.eye(2)[arrays["labels"][: len(x)]]
    return ([x[..., 0].copy(), x[..., 1:].copy()] if name == "EFN" else x), y


def seconds_a_row(name: str, job: str, batch_size: int = 0, slots: int = 0) -> float:
    """A batch size or slot count of 0 means the default."""
    network, (x, y) = model(name), data(name, slots)
    options = {"verbose": 0, **({"batch_size": batch_size} if batch_size else {})}
    start = time.perf_counter()
    if job == "fit":
        network.fit(x, y, **options)
    elif job == "evaluate":
        network.evaluate(x, y, **options)
    elif job == "predict":
        network.predict(x, **options)
    else:
        y = y[:10]
        for row in range(len(y)):
            one = [part[row : row + 1] for part in x] if name == "EFN" else x[row : row + 1]
            network.predict(one, **options)
    return (time.perf_counter() - start) / len(y)


for line in sys.stdin:
    name, job, *numbers = line.split()
    with contextlib.redirect_stdout(sys.stderr):
        seconds = seconds_a_row(name, job, *map(int, numbers))
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(json.dumps({"seconds": seconds, "peak_mb": peak_mb}), flush=True)
