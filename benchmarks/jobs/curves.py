"""F1 and accuracy against a threshold of 0, 1, … 99 GeV."""

from collections.abc import Callable

import numpy as np
from sklearn.metrics import f1_score

from hepnets.muons.judging.metrics import study_curves

Job = Callable[[], list[list[float]]]


def ours(path: str) -> Job:
    """This also computes the mean absolute error, and bootstrap errors of all three."""
    true_gev, predicted_gev = np.load(path).values()

    def curves() -> list[list[float]]:
        found = study_curves(true_gev, predicted_gev)
        return [list(found["f1"]), list(found["accuracy"])]

    return curves


def threshold_loop(path: str) -> Job:
    true_gev, predicted_gev = np.load(path).values()

    def scores(threshold: int) -> tuple[float, float]:
        true, predicted = true_gev >= threshold, predicted_gev >= threshold
        return f1_score(true, predicted), np.mean(true == predicted)

    return lambda: np.transpose([scores(threshold) for threshold in range(100)]).tolist()
