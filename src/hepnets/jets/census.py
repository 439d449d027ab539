"""Counts, weights and target statistics of all the training jets, from one pass over them."""

from dataclasses import dataclass
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np

from hepnets.core.files import Json
from hepnets.data.rows import Columns
from hepnets.jets.jets import Jets
from hepnets.jets.metrics.truth import weights_of
from hepnets.training.streams import Stored

_cache: WeakKeyDictionary = WeakKeyDictionary()


@dataclass(frozen=True)
class Census:
    weight: float  # of all jets together
    most_counts: dict[str, int]  # in any jet, by the names of `counts_in`
    usual_counts: dict[str, int]  # the same without rare outliers: see `usual_multiplicity`
    class_jets: np.ndarray
    class_weights: np.ndarray
    target_means: np.ndarray
    target_spreads: np.ndarray

    @classmethod
    def of(cls, jets: Stored[Jets]) -> Self:
        if jets not in _cache:
            _cache[jets] = cls._joined(jets.survey(_block_statistics))
        return _cache[jets]

    @classmethod
    def _joined(cls, blocks: list[Json]) -> Self:
        found = {name: np.array([block[name] for block in blocks]) for name in blocks[0]}
        share = found["jets"] / found["jets"].sum()
        means = share @ found["means"]
        most, usual = (
            {name: max(block[kind][name] for block in blocks) for name in blocks[0][kind]}
            for kind in ("most", "usual")
        )
        return cls(
            float(found["weight"].sum()),
            most,
            usual,
            found["class_jets"].sum(axis=0),
            found["class_weights"].sum(axis=0),
            means,
            np.sqrt(share @ (found["variances"] + (found["means"] - means) ** 2)),
        )


def counts_in(jets: Jets) -> Columns:
    """Each jet's number of `particles`, and of objects in each further collection."""
    further = {name: np.diff(offsets) for name, offsets in jets.collection_offsets.items()}
    return further | {"particles": jets.counts}


def usual_multiplicity(counts: np.ndarray) -> int:
    """The particles that every batch has slots for: the most in any jet, rare outliers aside."""
    most = int(counts.max(initial=0))
    return min(most, 2 * int(np.quantile(counts, 0.999, method="lower"))) if most > 256 else most


def _block_statistics(jets: Jets) -> Json:
    weights, classes, counts = weights_of(jets), len(jets.class_names), counts_in(jets)
    labels = np.zeros(len(jets), int) if jets.labels is None else jets.labels
    return {
        "jets": len(jets),
        "weight": float(weights.sum()),
        "most": {name: int(own.max()) for name, own in counts.items()},
        "usual": {name: usual_multiplicity(own) for name, own in counts.items()},
        "class_jets": np.bincount(labels, minlength=classes).tolist(),
        "class_weights": np.bincount(labels, weights, classes).tolist(),
        "means": [float(values.mean()) for values in jets.targets.values()],
        "variances": [float(values.var()) for values in jets.targets.values()],
    }
