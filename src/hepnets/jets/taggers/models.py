"""The built-in jet models."""

from dataclasses import replace
from functools import partial

import keras

from hepnets.core.files import Json
from hepnets.jets.taggers import flow, networks
from hepnets.jets.taggers.heads import OUTPUT_LAYER
from hepnets.jets.taggers.networks import ONLY_MOMENTA, WHOLE_JETS, WITH_CODES
from hepnets.training.definitions import DEFINED, define_model, definition_of
from hepnets.training.recipe import Recipe

MODELS = DEFINED["jets"]
# Muon is orthogonalised momentum, which suits hidden layers only.
RECIPE = Recipe(
    optimizer=partial(keras.optimizers.Muon, weight_decay=0.02, exclude_layers=[OUTPUT_LAYER]),
    epochs=10,
    fewest_steps=1000,
    cosine=True,
)
_FLOW = replace(RECIPE, epochs=25, learning_rate=0.01)
_WIDE = replace(RECIPE, core_rows=256)
_SMALL = replace(RECIPE, epochs=15, rows_per_call=8192)

define_model("flow", flow.flow, inputs=flow.EVERY_FEATURE, recipe=_FLOW)
define_model("flow-safe", flow.flow_safe, inputs=ONLY_MOMENTA, recipe=_FLOW)
define_model("pfn", networks.pfn, inputs=ONLY_MOMENTA, recipe=_WIDE)
define_model("pfn-id", networks.pfn_id, inputs=WITH_CODES, recipe=_WIDE)
define_model("efn", networks.efn, inputs=ONLY_MOMENTA, recipe=_WIDE)
define_model(
    "cnn", networks.cnn, inputs=networks.images, recipe=replace(RECIPE, epochs=6, core_rows=32)
)
define_model("dnn", networks.dnn, inputs=WHOLE_JETS, recipe=_SMALL)
define_model(
    "linear", networks.linear, inputs=WHOLE_JETS, recipe=replace(_SMALL, learning_rate=0.1)
)


def default_settings(model: str) -> Json:
    """The model's own settings, and those that every tagger takes."""
    return definition_of("jets", model).defaults
