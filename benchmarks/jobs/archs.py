"""The same calls on `hepnets.archs` or on `energyflow.archs`, which `library` chooses."""

import json
from collections.abc import Callable
from functools import cache, lru_cache
from importlib import import_module
from typing import Any

import numpy as np

Job = Callable[[], object]


def run(library: str, method: str, model: dict, batch_size: int | None = None, **data: Any) -> Job:
    """`method` is 'fit', for one epoch, 'evaluate' or 'predict'."""
    call = getattr(_network(library, json.dumps(model)), method)
    x, y = examples(model["kind"], **data)
    options = {"verbose": 0} | ({"batch_size": batch_size} if batch_size else {})
    return lambda: call(x, **options) if method == "predict" else call(x, y, **options)


def one_by_one(library: str, model: dict, **data: Any) -> Job:
    network = _network(library, json.dumps(model))
    x, y = examples(model["kind"], **data)
    rows = [slice(row, row + 1) for row in range(len(y))]
    singles = [[part[row] for part in x] if model["kind"] == "EFN" else x[row] for row in rows]
    return lambda: [network.predict(single, verbose=0) for single in singles]


def logits_before_and_after(model: dict, **data: Any) -> Job:
    """Of an epoch from seeded weights. Adam, or larger steps, would magnify rounding errors."""
    import_module("hepnets.archs")  # which chooses the backend
    import keras

    keras.utils.set_random_seed(0)
    network = _network.__wrapped__("hepnets", json.dumps(model))
    network.compile(keras.optimizers.SGD(1e-4), "categorical_crossentropy")
    x, y = examples(model["kind"], **data)
    before = network.predict(x, logits=True, verbose=0)
    network.fit(x, y, batch_size=500, shuffle=False, verbose=0)
    return lambda: [before.tolist(), network.predict(x, logits=True, verbose=0).tolist()]


@lru_cache(maxsize=2)
def examples(
    kind: str, path: str, slots: int | None = None, dtype: str = "float64"
) -> tuple[Any, np.ndarray]:
    """EnergyFlow's loaders give double precision. Without `slots`, sets are ragged."""
    stored = np.load(path)
    y = np.eye(2)[stored["labels"]]
    if kind in ("CNN", "DNN"):
        return stored["x"].astype(dtype), y
    rows, counts = stored["particles"].astype(dtype), stored["counts"]

    def by_jet(values: np.ndarray) -> Any:
        if slots is None:
            return np.split(np.ascontiguousarray(values), counts.cumsum()[:-1])
        padded = np.zeros((len(counts), slots, *values.shape[1:]), dtype)
        padded[np.arange(slots) < counts[:, None]] = values
        return padded

    return ([by_jet(rows[:, 0]), by_jet(rows[:, 1:])] if kind == "EFN" else by_jet(rows)), y


@cache
def _network(library: str, model: str) -> Any:
    options = json.loads(model)
    kind = getattr(import_module(f"{library}.archs"), options.pop("kind"))
    if "policy" not in options:
        return kind(options, summary=False)
    set_policy = import_module("keras").config.set_dtype_policy
    set_policy(options.pop("policy"))
    network = kind(options, summary=False)
    set_policy("float32")  # the layers keep theirs
    return network
