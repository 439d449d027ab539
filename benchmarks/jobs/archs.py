"""The same calls on `hepnets.archs` or on `energyflow.archs`, which `library` chooses."""

import importlib
import json
from collections.abc import Callable
from functools import cache, lru_cache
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


@lru_cache(maxsize=2)
def examples(kind: str, path: str, slots: int | None = None) -> tuple[Any, np.ndarray]:
    """In double precision, as EnergyFlow's loaders give them. Without `slots`, sets are ragged."""
    stored = np.load(path)
    y = np.eye(2)[stored["labels"]]
    if kind in ("CNN", "DNN"):
        return stored["x"].astype(float), y
    rows, counts = stored["particles"].astype(float), stored["counts"]

    def by_jet(values: np.ndarray) -> Any:
        if slots is None:
            return np.split(np.ascontiguousarray(values), counts.cumsum()[:-1])
        padded = np.zeros((len(counts), slots, *values.shape[1:]))
        padded[np.arange(slots) < counts[:, None]] = values
        return padded

    return ([by_jet(rows[:, 0]), by_jet(rows[:, 1:])] if kind == "EFN" else by_jet(rows)), y


@cache
def _network(library: str, model: str) -> Any:
    options = json.loads(model)
    kind = getattr(importlib.import_module(f"{library}.archs"), options.pop("kind"))
    return kind(options, summary=False)
