"""The labels and weights of jets that are known to be labelled."""

import numpy as np

from hepnets.jets.jets import Jets
from hepnets.reporting.bootstrap import ratio

BALANCES = ("classes", "none")


def labels_of(jets: Jets) -> np.ndarray:
    assert jets.labels is not None, "`Jets.with_classes` and `read` check this"
    return jets.labels


def weights_of(jets: Jets) -> np.ndarray:
    return np.ones(len(jets)) if jets.weights is None else jets.weights


def balancing_factors(class_weights: np.ndarray) -> np.ndarray:
    """The factors that bring each class's total weight to 1, or 0 if that total is not positive."""
    return np.nan_to_num(ratio(np.ones(len(class_weights)), class_weights))
