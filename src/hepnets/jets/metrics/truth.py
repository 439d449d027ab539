"""What the metrics take from labelled jets."""

import numpy as np

from hepnets.jets.jets import Jets
from hepnets.training.bootstrap import Bootstrap


def labels_of(jets: Jets) -> np.ndarray:
    assert jets.labels is not None, "`Jets.with_classes` and `read` check this"
    return jets.labels


def weights_of(jets: Jets) -> np.ndarray:
    return np.ones(len(jets)) if jets.weights is None else jets.weights


def bootstrap_of(jets: Jets) -> Bootstrap:
    return Bootstrap.of(len(jets), jets.groups, jets.weights)
