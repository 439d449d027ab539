"""Jet classifiers and regressors: `flow`, `flow-safe` and the established networks."""

import hepnets.layers  # noqa: F401 (checks the backend, and imports Keras)
from hepnets.jets.taggers.models import MODELS, default_settings
from hepnets.jets.taggers.tagger import Tagger
from hepnets.training.protocols import TrainingOptions

__all__ = ["MODELS", "Tagger", "TrainingOptions", "default_settings"]
