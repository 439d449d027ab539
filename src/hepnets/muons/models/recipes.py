"""How the muon networks are trained. Keyword arguments are settings that users may change."""

from dataclasses import replace
from functools import partial
from typing import Annotated

import keras

from hepnets.core.settings import Positive, Rule
from hepnets.muons.models.study import head_name
from hepnets.training.recipe import Recipe

# A soft muon taken for a hard one has a huge loss, which unclipped can kill every unit.
_ADAM = partial(keras.optimizers.Adam, global_clipnorm=1.0)
# The squared error of 1/pT is so small that Adam's epsilon would damp its gradients.
_INVERSE_PT_WEIGHT = 400.0

RECIPE = Recipe(
    optimizer=partial(_ADAM, weight_decay=0.01),
    epochs=60,
    batch_size=512,
    cool_down=0.8,
    rows_per_call=32768,
)
# As in the study the rate is halved on a plateau, but its 0.01 is too high a start.
DENSE = Recipe(
    optimizer=partial(_ADAM, weight_decay=5e-4),
    learning_rate=0.002,
    epochs=30,
    batch_size=512,
    halve_after=3,
    rows_per_call=8192,
    tile_rows=512,
)
GRAPH = replace(DENSE, learning_rate=0.005, tile_rows=None, core_rows=64)
# The convolutions are so costly that more and smaller steps get farther in the same time.
IMAGE = replace(DENSE, batch_size=128, rows_per_call=2048, tile_rows=128)
FUSED = replace(IMAGE, tile_rows=None, core_rows=64)


def one_head(recipe: Recipe, *, target: str = "pt") -> Recipe:
    weight = 1.0 if target == "pt" else _INVERSE_PT_WEIGHT
    return replace(recipe, loss_weights={head_name(target): weight})


def two_heads(
    recipe: Recipe,
    *,
    pt_weight: Positive = 1.0,  # the pT comes from this head, so it must learn
    inverse_pt_weight: Annotated[float, Rule("0 or more", lambda w: w >= 0)] = _INVERSE_PT_WEIGHT,
) -> Recipe:
    weights = {"pt_head": pt_weight, "inverse_pt_head": inverse_pt_weight}
    return replace(recipe, loss_weights=weights)
