"""The muon models by name."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import keras

from hepnets.core.errors import InputError, unknown_name
from hepnets.core.files import Json, read_json
from hepnets.core.settings import completed, defaults_of, taken_by
from hepnets.muons.models import study
from hepnets.muons.models.compact import compact
from hepnets.muons.models.fusion import MEMBERS, MeanOfNetworks
from hepnets.muons.models.network import MODEL_FILE, SETTINGS_FILE, Network
from hepnets.muons.models.recipes import compact_recipe, multitask_recipe, study_recipe
from hepnets.muons.tracks import Tracks
from hepnets.training.fit import Recipe
from hepnets.training.keras_files import load_keras_model
from hepnets.training.protocols import Predictor
from hepnets.training.streams import Stream, stored

# A network's settings are the keyword arguments of its builder and of its recipe.
_NETWORKS: dict[str, tuple[Callable[..., keras.Model], Callable[..., Recipe]]] = {
    "compact": (compact, compact_recipe),
    "fcnn": (study.fcnn, study_recipe),
    "cnn": (study.cnn, study_recipe),
    "gnn": (study.gnn, study_recipe),
    "gnn-features": (study.gnn_features, study_recipe),
    "gnn-multitask": (study.gnn_multitask, multitask_recipe),
    "fusion-features": (study.fusion_features, multitask_recipe),
}
MODELS = (*_NETWORKS, "fusion-decision", "bdt")
_SAMPLE_TRACKS = 150_000


def default_settings(model: str) -> Json:
    """The settings that `model` takes, with their defaults."""
    if model not in MODELS:
        raise unknown_name("muon model", model, MODELS)
    if model == "bdt":
        return {}
    networks = MEMBERS if model == "fusion-decision" else [model]
    return defaults_of(*(function for name in networks for function in _NETWORKS[name]))


def build(
    model: str,
    train: Tracks | Stream[Tracks],
    settings: Json | None = None,
    trained: Mapping[str, Predictor[Tracks]] | None = None,
) -> Predictor[Tracks]:
    """An untrained model. `fusion-decision` takes the members that it finds among `trained`."""
    chosen = completed(model, default_settings(model), settings or {})
    if model == "bdt":
        return _forests()()
    # A network scales by its sample, and gives NaN for a combination of stations that it lacks.
    sample = stored(train).sample(_SAMPLE_TRACKS, kinds=lambda tracks: tracks.combination)
    if model == "fusion-decision":
        return _mean_of_networks(sample, chosen, trained or {})
    return _network(model, sample, chosen)


def load(kind: str, folder: Path) -> Predictor[Tracks]:
    """Open what a predictor of this `kind` saved."""
    if kind == Network.kind:
        return _load_network(folder)
    if kind == MeanOfNetworks.kind:
        return MeanOfNetworks({name: _load_network(folder / name) for name in MEMBERS}, [])
    if kind == _forests().kind:
        return _forests().load(folder)
    raise unknown_name("kind of model", kind, [Network.kind, _forests().kind, MeanOfNetworks.kind])


def _forests() -> Any:
    from hepnets.muons.models.forest import Forests  # XGBoost takes most of a second to import

    return Forests


def _network(name: str, train: Tracks, chosen: Json) -> Network:
    builder, _ = _NETWORKS[name]
    return _with_recipe(builder(train, **taken_by(builder, chosen)), chosen)


def _load_network(folder: Path) -> Network:
    model = load_keras_model(folder / MODEL_FILE)
    if model.name not in _NETWORKS:
        raise InputError(f"{folder}: {model.name!r} is not one of the muon networks")
    return _with_recipe(model, read_json(folder / SETTINGS_FILE))


def _with_recipe(model: keras.Model, chosen: Json) -> Network:
    _, recipe = _NETWORKS[model.name]
    return Network(model, recipe(model, **taken_by(recipe, chosen)), chosen)


def _mean_of_networks(
    train: Tracks, chosen: Json, trained: Mapping[str, Predictor[Tracks]]
) -> MeanOfNetworks:
    wanted = {name: {n: chosen[n] for n in default_settings(name)} for name in MEMBERS}
    found = {
        network.model.name: network
        for network in trained.values()
        if isinstance(network, Network) and network.settings == wanted.get(network.model.name)
    }
    members = {name: found.get(name) or _network(name, train, wanted[name]) for name in MEMBERS}
    return MeanOfNetworks(members, untrained=[name for name in MEMBERS if name not in found])
