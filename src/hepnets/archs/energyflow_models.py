"""Rebuilding the models that EnergyFlow saved, from their description alone.

Only known layer classes are made. The mask is stored as bytecode, of which nothing is read but
the default value of its `mask_val` argument.
"""

import inspect
import json
import warnings
import zipfile
from collections.abc import Callable
from typing import Any

import h5py
import keras
from keras import layers

from hepnets.archs.efn import set_network
from hepnets.archs.network import Network
from hepnets.archs.weight_files import text
from hepnets.errors import InputError
from hepnets.files import Json, PathLike
from hepnets.layers import convolution
from hepnets.layers.activations import thresholded_relu
from hepnets.layers.dense import ParticleDense, chain
from hepnets.layers.particle_sum import ParticleSum
from hepnets.layers.particle_weights import ParticleWeights

_CLASSES: dict[str, Callable[..., layers.Layer]] = {
    "Activation": layers.Activation,
    "Concatenate": layers.Concatenate,
    "Conv2D": convolution.Conv2D,
    "Dense": layers.Dense,
    "Dropout": layers.Dropout,
    "ELU": layers.ELU,
    "Flatten": layers.Flatten,
    "LeakyReLU": lambda alpha, **common: layers.LeakyReLU(alpha, **common),
    "MaxPooling2D": convolution.MaxPooling2D,
    "PReLU": layers.PReLU,
    "ReLU": layers.ReLU,
    "Softmax": layers.Softmax,
    "SpatialDropout2D": layers.SpatialDropout2D,
    "ThresholdedReLU": thresholded_relu,
}


def load(path: PathLike) -> Network:
    """The model with its weights, compiled as it was but with a fresh optimizer state."""
    config, training = _read_configs(path)
    entries = config["config"] if isinstance(config["config"], list) else config["config"]["layers"]
    try:
        if config["class_name"] == "Sequential":
            model = _plain_network(entries)
        else:
            model = _Graph(entries).network(config["config"]["output_layers"])
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    model.load_weights(path)
    if training:
        _compile(model, training, path)
    return model


def _read_configs(path: PathLike) -> tuple[Json, Json | None]:
    if h5py.is_hdf5(path):
        with h5py.File(path) as file:
            training = json.loads(file.attrs.get("training_config", "null"))
            return json.loads(text(file.attrs["model_config"])), training
    with zipfile.ZipFile(path) as archive:
        config = json.loads(archive.read("config.json"))
    return config, config.get("compile_config")


class _Graph:
    """The layers of a Keras 2 functional model, followed back from its output."""

    def __init__(self, entries: list[Json]) -> None:
        self._entries = {entry["name"]: entry for entry in entries}

    def network(self, outputs: list[list[Any]]) -> Network:
        if len(outputs) != 1:
            raise InputError("a model with several outputs is not an EnergyFlow architecture")
        path = self._path_to(outputs[0], stop_at="Dot")
        if path[0]["class_name"] == "Dot":
            return self._set_network(path[0], path[1:])
        return _plain_network(path)

    def _path_to(self, link: list[Any], stop_at: str = "InputLayer") -> list[Json]:
        """The entries that lead to `link` (a layer's name and the number of its call), in order."""
        path = [self._entries[link[0]]]
        while path[-1]["class_name"] not in (stop_at, "InputLayer"):
            if len(path) > 10 * len(self._entries):
                raise InputError("its layers form a loop")
            link = path[-1]["inbound_nodes"][link[1]][0]
            path.append(self._entries[link[0]])
        return path[::-1]

    def _set_network(self, dot: Json, tail: list[Json]) -> Network:
        (weights_source, *masks), (particles, *phi) = map(self._path_to, dot["inbound_nodes"][0])
        if [entry["class_name"] for entry in masks] != ["Lambda"] or dot["config"]["normalize"]:
            raise _unsupported(dot)
        mask = masks[0]["config"]
        defaults = mask["function"][1] if mask["function_type"] == "lambda" else None
        module = mask.get("module", "energyflow.")  # not recorded by Keras 2.2
        if not defaults or len(defaults) != 1 or not module.startswith("energyflow."):
            raise _unsupported(masks[0])
        sources = [particles] if weights_source is particles else [weights_source, particles]
        for joined in (entry for entry in tail if entry["class_name"] == "Concatenate"):
            _, *others = joined["inbound_nodes"][0]
            if len(others) != 1 or len(self._path_to(others[0])) != 1:
                raise _unsupported(joined)
            sources += self._path_to(others[0])
        return set_network(
            [_input(entry) for entry in sources],
            ParticleWeights(defaults[0], name=mask["name"]),
            ParticleSum(_layers(phi), name=dot["name"]),
            _layers(tail),
        )


def _plain_network(entries: list[Json]) -> Network:
    source = _input(entries[0])
    stack = [entry for entry in entries if entry["class_name"] != "InputLayer"]
    for entry in stack:
        if entry["class_name"] == "Concatenate":
            raise _unsupported(entry)
    return Network(source, chain(_layers(stack), source))


def _input(entry: Json) -> keras.KerasTensor:
    shape = entry["config"]["batch_input_shape"]
    shape = shape["items"] if isinstance(shape, dict) else shape
    name = entry["config"]["name"] if entry["class_name"] == "InputLayer" else "input"
    return keras.Input(shape[1:], name=name)


def _layers(entries: list[Json]) -> list[layers.Layer]:
    """A layer that is called twice is made once."""
    made = {entry["config"]["name"]: _layer(entry) for entry in entries}
    return [made[entry["config"]["name"]] for entry in entries]


def _layer(entry: Json) -> layers.Layer:
    config, make = entry["config"], _CLASSES.get(entry["class_name"])
    if entry["class_name"] == "TimeDistributed" and config["layer"]["class_name"] == "Dense":
        outer = {"name": config["name"], "trainable": config["trainable"]}
        config, make = {**config["layer"]["config"], **outer}, ParticleDense
    if make is None:
        raise _unsupported(entry)
    arguments = {}
    for key, value in config.items():
        if key.endswith(("_initializer", "_regularizer", "_constraint")):
            arguments[key] = value and _remake(getattr(keras, key.split("_")[-1] + "s"), value)
        elif key == "activation" and not isinstance(value, str):
            raise _unsupported(entry)
        elif key not in ("batch_input_shape", "dtype", "noise_shape"):
            arguments[key] = value["items"] if isinstance(value, dict) else value
    return make(**arguments)


def _remake(module: Any, saved: Any) -> Any:
    """The Keras 3 object of the same class in `module`, with the settings that it still has."""
    if isinstance(saved, str):
        return saved
    kind = getattr(module, saved["class_name"].removeprefix("Custom>"), None)
    if not isinstance(kind, type):
        raise InputError(f"{saved['class_name']!r} is not in Keras")
    renamed = {"learning_rate" if key == "lr" else key: v for key, v in saved["config"].items()}
    if isinstance(renamed.get("learning_rate"), dict):
        renamed["learning_rate"] = _remake(keras.optimizers.schedules, renamed["learning_rate"])
    accepted = inspect.signature(kind).parameters
    return kind(**{key: value for key, value in renamed.items() if key in accepted})


def _compile(model: Network, training: Json, path: PathLike) -> None:
    def metric(saved: Any) -> Any:
        is_wrapper = isinstance(saved, dict) and saved["class_name"] == "MeanMetricWrapper"
        return saved["config"]["name"] if is_wrapper else _remake(keras.metrics, saved)

    try:
        saved_metrics = training.get("metrics") or []
        if saved_metrics and isinstance(saved_metrics[0], list):
            (saved_metrics,) = saved_metrics
        model.compile(
            _remake(keras.optimizers, training.get("optimizer_config") or training["optimizer"]),
            _remake(keras.losses, training["loss"]),
            metrics=[metric(saved) for saved in saved_metrics],
        )
    except (ValueError, TypeError) as error:
        warn_uncompiled(path, error)


def warn_uncompiled(path: PathLike, error: BaseException) -> None:
    cause = str(error).partition("\n")[0]
    warnings.warn(f"{path}: call compile() before training this model ({cause})", stacklevel=2)


def _unsupported(entry: Json) -> InputError:
    return InputError(
        f"the {entry['class_name']} layer {entry['config']['name']!r} is not part of any "
        "EnergyFlow architecture; build the model in code and copy its weights"
    )
