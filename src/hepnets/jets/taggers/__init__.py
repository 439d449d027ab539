"""Jet classifiers and regressors: `flow`, `flow-safe` and the established networks."""

import hepnets.layers  # noqa: F401 (checks the backend, and imports Keras)
from hepnets.jets.arrays import COLLECTION_FEATURES, JET_FEATURES, MOMENTA, PARTICLE_FEATURES
from hepnets.jets.taggers.input_names import IDENTITY
from hepnets.jets.taggers.inputs import JetInputs
from hepnets.jets.taggers.models import MODELS, RECIPE, default_settings
from hepnets.jets.taggers.tagger import Tagger
from hepnets.training.protocols import TrainingOptions

__all__ = [
    "COLLECTION_FEATURES",
    "IDENTITY",
    "JET_FEATURES",
    "MODELS",
    "MOMENTA",
    "PARTICLE_FEATURES",
    "RECIPE",
    "JetInputs",
    "Tagger",
    "TrainingOptions",
    "default_settings",
]
