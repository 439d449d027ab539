"""Models from an endcap track's hits to its momentum. Importing them imports Keras.

`build` and `load` give predictors by name; the Keras builders are in `study` and `compact`.
"""

import hepnets.layers  # noqa: F401 (checks the backend, and imports Keras)
from hepnets.muons.inputs import TrackInputs
from hepnets.muons.models.table import MODELS, RECIPE, build, load, settings

__all__ = ["MODELS", "RECIPE", "TrackInputs", "build", "load", "settings"]
