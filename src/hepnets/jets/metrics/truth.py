"""The labels and weights of jets that are known to be labelled."""

import numpy as np

from hepnets.jets.jets import Jets


def labels_of(jets: Jets) -> np.ndarray:
    assert jets.labels is not None, "`Jets.with_classes` and `read` check this"
    return jets.labels


def weights_of(jets: Jets) -> np.ndarray:
    return np.ones(len(jets)) if jets.weights is None else jets.weights
