"""The built-in muon models and how each is trained; building and loading any by name."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import keras

from hepnets.core.files import Json
from hepnets.core.settings import Positive, Rule, called
from hepnets.errors import check_choice
from hepnets.muons.inputs import TrackInputs
from hepnets.muons.models import study
from hepnets.muons.models.compact import compact, compact_inputs
from hepnets.muons.models.fusion import MeanOfNetworks, fusion_decision
from hepnets.muons.models.network import PtNetwork
from hepnets.muons.models.study import HITS, WITH_ROAD, head_name
from hepnets.muons.stand_ins import with_stand_ins
from hepnets.muons.tracks import Tracks
from hepnets.training.definitions import DEFINED, define_model, definition_of
from hepnets.training.protocols import Predictor
from hepnets.training.recipe import Recipe
from hepnets.training.streams import Stream, stored

_SAMPLE_TRACKS = 150_000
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


def _forests() -> Any:
    from hepnets.muons.models.forest import Forests  # XGBoost takes most of a second to import

    return Forests


def _untrained_forests(sample: Tracks) -> Any:
    return _forests()(sample.words)


define_model("compact", compact, inputs=compact_inputs, recipe=RECIPE)
define_model("fcnn", study.fcnn, inputs=WITH_ROAD, recipe=partial(one_head, DENSE))
define_model("cnn", study.cnn, inputs=HITS, recipe=partial(one_head, IMAGE))
define_model("gnn", study.gnn, inputs=HITS, recipe=partial(one_head, GRAPH))
define_model("gnn-features", study.gnn_features, inputs=HITS, recipe=partial(one_head, GRAPH))
define_model("gnn-multitask", study.gnn_multitask, inputs=HITS, recipe=partial(two_heads, GRAPH))
define_model(
    "fusion-features", study.fusion_features, inputs=HITS, recipe=partial(two_heads, FUSED)
)
define_model("fusion-decision", fusion_decision, inputs=WITH_ROAD, trains_itself=True)
define_model("bdt", _untrained_forests, inputs=TrackInputs(times=False), trains_itself=True)
MODELS = tuple(DEFINED["muons"])


def settings(model: str) -> Json:
    """The settings that `model` takes, with their defaults."""
    return definition_of("muons", model).defaults


def build(
    model: str,
    train: Tracks | Stream[Tracks],
    settings: Json | None = None,
    trained: Mapping[str, Predictor[Tracks]] | None = None,
) -> Predictor[Tracks]:
    """An untrained model. `fusion-decision` takes the members that it finds among `trained`."""
    definition = definition_of("muons", model)
    chosen = definition.settings(settings or {})
    # A network scales by its sample, and gives NaN for a combination of stations that it lacks.
    sample = stored(train).sample(_SAMPLE_TRACKS, kinds=lambda t: with_stand_ins(t).combination)
    if not definition.trains_itself:
        return PtNetwork.build(definition, sample, chosen)
    predictor = called(definition.builder, chosen, sample)
    if isinstance(predictor, MeanOfNetworks):
        predictor.adopt((trained or {}).values())
    return predictor


def load(kind: str, folder: Path) -> Predictor[Tracks]:
    """Open what a predictor of this `kind` saved."""
    kinds: Json = {PtNetwork.kind: PtNetwork, MeanOfNetworks.kind: MeanOfNetworks}
    check_choice("kind of model", kind, [*kinds, "forests"])
    return (kinds.get(kind) or _forests()).load(folder)
