"""The architectures of `energyflow.archs`, with the same hyperparameters and methods."""

import hepnets.layers  # noqa: F401 (checks the backend, and imports Keras)
from hepnets.archs.archbase import ArchBase
from hepnets.archs.cnn import CNN
from hepnets.archs.dnn import DNN
from hepnets.archs.efn import EFN, PFN
from hepnets.archs.linear import LinearClassifier

__all__ = ["CNN", "DNN", "EFN", "PFN", "ArchBase", "LinearClassifier"]
