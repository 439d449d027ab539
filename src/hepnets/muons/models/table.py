"""The built-in muon models, and building and loading any by name."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from hepnets.core.errors import check_choice
from hepnets.core.files import Json
from hepnets.core.settings import called
from hepnets.muons.inputs import TrackInputs
from hepnets.muons.models import study
from hepnets.muons.models.compact import compact, compact_inputs
from hepnets.muons.models.fusion import MeanOfNetworks, fusion_decision
from hepnets.muons.models.network import PtNetwork
from hepnets.muons.models.recipes import DENSE, FUSED, GRAPH, IMAGE, RECIPE, one_head, two_heads
from hepnets.muons.models.study import HITS, WITH_ROAD
from hepnets.muons.tracks import Tracks
from hepnets.training.definitions import DEFINED, define_model, definition_of
from hepnets.training.protocols import Predictor
from hepnets.training.streams import Stream, stored

_SAMPLE_TRACKS = 150_000


def _forests() -> Any:
    from hepnets.muons.models.forest import Forests  # XGBoost takes most of a second to import

    return Forests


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
define_model("bdt", lambda _: _forests()(), inputs=TrackInputs(times=False), trains_itself=True)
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
    sample = stored(train).sample(_SAMPLE_TRACKS, kinds=lambda tracks: tracks.combination)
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
