"""Rebuilding the models that EnergyFlow saved, from their description alone.

Only known layer classes are made. The mask is stored as bytecode, of which nothing is read but
the default value of its `mask_val` argument.
"""

import json
import zipfile
from itertools import pairwise
from typing import Any

import h5py
import keras
from keras import layers

from hepnets.archs.efn import set_network
from hepnets.archs.loading import energyflow_objects
from hepnets.archs.loading.energyflow_objects import Own, plain, unsupported
from hepnets.archs.model import ArchModel
from hepnets.archs.saving import tensorflow_files
from hepnets.archs.saving.model_files import warn_uncompiled
from hepnets.archs.saving.weight_files import text
from hepnets.core.files import Json, PathLike
from hepnets.errors import InputError
from hepnets.layers.dense import chain
from hepnets.layers.sets.particle_sum import ParticleSum, ParticleWeights

_ACTIVATED = ("Conv2D", "Dense")
_NO_ACTIVATIONS = (*_ACTIVATED, "Dropout", "Flatten", "MaxPooling2D", "SpatialDropout2D", None)


def load(path: PathLike, own: Own) -> ArchModel:
    """The model with its weights, compiled as it was but with a fresh optimizer state."""
    config, training = _read_configs(path)
    entries = config["config"] if isinstance(config["config"], list) else config["config"]["layers"]
    try:
        if config["class_name"] == "Sequential":
            model = _plain_network(_with_repeated_activations(entries), own)
        else:
            model = _Graph(entries, own).network(config["config"]["output_layers"])
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    model.load_weights(path)
    if training:
        try:
            model.compile(**energyflow_objects.compile_arguments(training, own))
        except (ValueError, TypeError) as error:
            warn_uncompiled(path, error)
    return model


def _read_configs(path: PathLike) -> tuple[Json, Json | None]:
    if tensorflow_files.is_saved_model(path):
        config = tensorflow_files.description(path)
        return config, config.get("training_config")
    if h5py.is_hdf5(path):
        with h5py.File(path) as file:
            training = json.loads(file.attrs.get("training_config", "null"))
            return json.loads(text(file.attrs["model_config"])), training
    with zipfile.ZipFile(path) as archive:
        config = json.loads(archive.read("config.json"))
    return config, config.get("compile_config")


class _Graph:
    """The layers of a Keras 2 functional model, followed back from its output."""

    def __init__(self, entries: list[Json], own: Own) -> None:
        self._own = own
        self._entries = {entry["name"]: entry for entry in entries}

    def network(self, outputs: list[list[Any]]) -> ArchModel:
        if len(outputs) != 1:
            raise InputError("a model with several outputs is not an EnergyFlow architecture")
        path = self._path_to(outputs[0], stop_at="Dot")
        if path[0]["class_name"] == "Dot":
            return self._set_network(path[0], path[1:])
        return _plain_network(path, self._own)

    def _path_to(self, link: list[Any], stop_at: str = "InputLayer") -> list[Json]:
        """The entries that lead to `link` (a layer's name and the number of its call), in order."""
        path = [self._entries[link[0]]]
        while path[-1]["class_name"] not in (stop_at, "InputLayer"):
            if len(path) > 10 * len(self._entries):
                raise InputError("its layers form a loop")
            link = path[-1]["inbound_nodes"][link[1]][0]
            path.append(self._entries[link[0]])
        return path[::-1]

    def _set_network(self, dot: Json, tail: list[Json]) -> ArchModel:
        (weights_source, *masks), (particles, *phi) = map(self._path_to, dot["inbound_nodes"][0])
        if [entry["class_name"] for entry in masks] != ["Lambda"] or dot["config"]["normalize"]:
            raise unsupported(dot)
        mask = masks[0]["config"]
        defaults = plain(plain(mask["function"])[1]) if mask["function_type"] == "lambda" else None
        module = mask.get("module", "energyflow.")  # not recorded by Keras 2.2
        if not defaults or len(defaults) != 1 or not module.startswith("energyflow."):
            raise unsupported(masks[0])
        sources = [particles] if weights_source is particles else [weights_source, particles]
        for joined in (entry for entry in tail if entry["class_name"] == "Concatenate"):
            _, *others = joined["inbound_nodes"][0]
            if len(others) != 1 or len(self._path_to(others[0])) != 1:
                raise unsupported(joined)
            sources += self._path_to(others[0])
        return set_network(
            [_input(entry) for entry in sources],
            ParticleWeights(defaults[0], name=mask["name"]),
            ParticleSum(_layers(phi, self._own), name=dot["name"]),
            _layers(tail, self._own),
        )


def _plain_network(entries: list[Json], own: Own) -> ArchModel:
    source = _input(entries[0])
    stack = [entry for entry in entries if entry["class_name"] != "InputLayer"]
    for entry in stack:
        if entry["class_name"] == "Concatenate":
            raise unsupported(entry)
    return ArchModel(source, chain(_layers(stack, own), source))


def _input(entry: Json) -> keras.KerasTensor:
    shape = plain(entry["config"]["batch_input_shape"])
    name = entry["config"]["name"] if entry["class_name"] == "InputLayer" else "input"
    return keras.Input(shape[1:], name=name)


def _layers(entries: list[Json], own: Own) -> list[layers.Layer]:
    """A layer that is called twice is made once."""
    made = {entry["config"]["name"]: energyflow_objects.layer(entry, own) for entry in entries}
    return [made[entry["config"]["name"]] for entry in entries]


def _with_repeated_activations(entries: list[Json]) -> list[Json]:
    """A Sequential model lists a layer only where it is first used, so put back its other uses.

    EnergyFlow has an activation after every convolution and dense layer, and one layer given as
    `conv_acts` or `dense_acts` serves them all.
    """
    cores = [entry for entry in entries if entry["class_name"] in _ACTIVATED]
    whole, seen = [], list[tuple[str, Json]]()  # each activation, and the kind of layer before it
    for entry, following in pairwise([*entries, {}]):
        whole.append(entry)
        if entry not in cores or entry["config"]["activation"] != "linear":
            continue
        kind = "output" if entry is cores[-1] else entry["class_name"]
        if following.get("class_name") not in _NO_ACTIVATIONS:
            seen.append((kind, following))
        elif seen:
            candidates = [act for of, act in seen if of == kind] or [act for _, act in seen]
            is_named_by_energyflow = cores[0]["config"]["name"].endswith("_0")
            if len(candidates) > 1 or not is_named_by_energyflow:
                raise InputError(
                    f"it does not say which activation follows {entry['config']['name']!r}; "
                    "build the model in code and call load_weights"
                )
            whole += candidates
    return whole
