"""The Keras 3 layers, optimizers, losses and metrics for those that a Keras 2 file describes.

Only known classes are made, and the user's own from `own`, which holds them by name.
"""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import keras
from keras import layers

from hepnets.archs.losses import current_loss, current_metric
from hepnets.core.files import Json
from hepnets.errors import InputError
from hepnets.layers import image
from hepnets.layers.activations import activation_function, thresholded_relu
from hepnets.layers.dense import ParticleDense

Own = Mapping[str, Any]


def _spatial_dropout(trainable: bool, **settings: Any) -> layers.Layer:
    return layers.SpatialDropout2D(**settings)


def _batch_normalization(axis: int | list[int], **settings: Any) -> layers.Layer:
    (only,) = keras.tree.flatten(axis)
    return layers.BatchNormalization(only, **settings)


_LAYERS: dict[str, Callable[..., layers.Layer]] = {
    "Activation": layers.Activation,
    "BatchNormalization": _batch_normalization,
    "Concatenate": layers.Concatenate,
    "Conv2D": image.Conv2D,
    "Dense": layers.Dense,
    "Dropout": layers.Dropout,
    "ELU": layers.ELU,
    "Flatten": layers.Flatten,
    "LayerNormalization": layers.LayerNormalization,
    "LeakyReLU": lambda alpha, **common: layers.LeakyReLU(alpha, **common),
    "MaxPooling2D": image.MaxPooling2D,
    "PReLU": layers.PReLU,
    "ReLU": layers.ReLU,
    "Softmax": layers.Softmax,
    "SpatialDropout2D": _spatial_dropout,
    "ThresholdedReLU": thresholded_relu,
}


def layer(entry: Json, own: Own) -> layers.Layer:
    kind, config = _class_name(entry), entry["config"]
    outer = {"name": config["name"], "trainable": config.get("trainable", True)}
    make = own.get(kind) or _LAYERS.get(kind)
    if kind == "TimeDistributed" and config["layer"]["class_name"] == "Dense":
        config, make = {**config["layer"]["config"], **outer}, ParticleDense
    elif kind == "Activation" and not isinstance(_name_of(inner := config["activation"]), str):
        return layer({**inner, "config": {**inner["config"], **outer}}, own)  # named by its class
    if make is None:
        raise unsupported(entry)
    arguments = {}
    for key, value in config.items():
        if key.endswith(("_initializer", "_regularizer", "_constraint")):
            arguments[key] = _remake(getattr(keras, key.split("_")[-1] + "s"), value, own)
        elif key == "activation":
            arguments[key] = _activation(value, own)
        elif key not in ("batch_input_shape", "dtype", "noise_shape"):
            arguments[key] = plain(value)
    return make(**arguments)


def compile_arguments(training: Json, own: Own) -> dict[str, Any]:
    """What `compile` was given. Raises a ValueError for a function that nobody supplied."""
    (loss,) = _listed(training["loss"])
    loss = _remake(keras.losses, loss, own)
    optimizer = training.get("optimizer_config") or training["optimizer"]
    arguments = {
        "optimizer": _remake(keras.optimizers, optimizer, own),
        "loss": loss,
        "loss_weights": plain(training.get("loss_weights")),
    }
    keras.losses.get(current_loss(loss))
    for name in ("metrics", "weighted_metrics"):
        arguments[name] = [_metric(saved, own) for saved in _listed(training.get(name))] or None
    return arguments


def plain(value: Any) -> Any:
    """A value that may be a tuple, which some formats wrap."""
    return value["items"] if isinstance(value, dict) and "items" in value else value


def unsupported(entry: Json) -> InputError:
    return InputError(
        f"the {entry['class_name']} layer {entry['config']['name']!r} is not part of any "
        "EnergyFlow architecture; pass a class of your own in custom_objects, or build the model "
        "in code and copy its weights"
    )


def _activation(saved: Any, own: Own) -> Any:
    name = _name_of(saved)
    if not isinstance(name, str) or not (name in own or hasattr(keras.activations, name)):
        raise InputError(f"the activation {name!r} is not in Keras; pass it in custom_objects")
    return own.get(name) or activation_function(name)


def _metric(saved: Any, own: Own) -> Any:
    if isinstance(saved, dict) and saved["class_name"] == "MeanMetricWrapper":
        # Keras wraps what it was given by name, and picks the kind of accuracy anew each time.
        function, name = _name_of(saved["config"]["fn"]), saved["config"]["name"]
        saved = function if function in own else name.removeprefix("weighted_")
    metric = _remake(keras.metrics, saved, own)
    if isinstance(metric, str) and metric not in ("acc", "accuracy"):
        keras.metrics.get(current_metric(metric, "categorical_crossentropy"))
    return metric


def _remake(module: Any, saved: Any, own: Own) -> Any:
    """The object of the same class in `module`, with the settings that it still has."""
    saved = _name_of(saved)
    if saved is None or isinstance(saved, str):
        return saved and own.get(saved, saved)
    if (name := _class_name(saved)) in own:
        return own[name].from_config(saved["config"])
    kind = getattr(module, name, None)
    if not isinstance(kind, type):
        raise InputError(f"{name!r} is not in Keras; pass it in custom_objects")
    settings = {"learning_rate" if key == "lr" else key: v for key, v in saved["config"].items()}
    schedules = keras.optimizers.schedules
    if isinstance(rate := settings.get("learning_rate"), dict):
        settings["learning_rate"] = _remake(schedules, rate, own)
    elif settings.get("decay"):
        settings["learning_rate"] = schedules.InverseTimeDecay(rate, 1, settings["decay"])
    if settings.get("reduction") == "auto":
        del settings["reduction"]
    accepted = inspect.signature(kind).parameters
    return kind(**{key: plain(value) for key, value in settings.items() if key in accepted})


def _name_of(saved: Any) -> Any:
    """The name of a saved function. Anything else stays as it is."""
    is_function = isinstance(saved, dict) and saved["class_name"] == "function"
    return saved["config"].rpartition(">")[2] if is_function else saved


def _class_name(saved: Json) -> str:
    return saved["class_name"].rpartition(">")[2]  # without the package of a registered class


def _listed(saved: Any) -> list[Any]:
    """The losses or metrics of the one output, however they are nested."""
    if isinstance(saved := plain(saved), list):
        return [item for part in saved for item in _listed(part)]
    if isinstance(saved, dict) and "class_name" not in saved:  # by the name of the output
        return _listed(list(saved.values()))
    return [] if saved is None else [saved]
