"""Which classes and models a classifier's plots show, and which of them share a plot."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hepnets.jets.metrics.digest import Digest
from hepnets.training.protocols import Outcome

Outcomes = Mapping[str, Outcome]

MOST_CLASSES = 10
FEWEST_JETS = 20  # of a class, or of a regression, to be drawn


class Panel(NamedTuple):
    """Curves that are overlaid in the same plots. Each is of one model's score for one class."""

    name: str  # of the class or the model that they have in common
    curves: Mapping[str, tuple[Outcome, int]]  # by their labels: the model, and the signal class


def drawn_classes(jets: Digest) -> list[int]:
    """The largest classes, if they have enough jets and a positive weight."""
    totals = np.bincount(jets.labels, jets.given_weights, len(jets.class_names))
    counts = np.bincount(jets.labels, minlength=len(totals))
    largest = np.argsort(-counts, kind="stable")[:MOST_CLASSES]
    return sorted(int(i) for i in largest if totals[i] > 0 and counts[i] >= FEWEST_JETS)


def by_class(jets: Digest, outcomes: Outcomes, signals: Sequence[int]) -> list[Panel]:
    """For each signal, the models."""
    return [
        Panel(jets.class_names[i], {model: (outcome, i) for model, outcome in outcomes.items()})
        for i in signals
    ]


def fewest_panels(jets: Digest, outcomes: Outcomes, signals: Sequence[int]) -> list[Panel]:
    """`by_class` for one signal or two; of more, each model's share a plot."""
    if len(signals) <= 2:
        return by_class(jets, outcomes, signals)
    return [
        Panel(model, {jets.class_names[i]: (outcome, i) for i in signals})
        for model, outcome in outcomes.items()
    ]
