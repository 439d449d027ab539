"""Opening any model file as the architecture that it holds."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import keras

from hepnets.archs.cnn import CNN
from hepnets.archs.dnn import DNN
from hepnets.archs.efn import EFN, PFN
from hepnets.archs.linear import LinearClassifier
from hepnets.archs.network import Network
from hepnets.archs.nnbase import NNBase
from hepnets.archs.options import CALLBACK_OPTIONS
from hepnets.archs.saving import energyflow_models, storage
from hepnets.archs.saving.storage import Kind
from hepnets.core.errors import InputError, unknown_name
from hepnets.core.files import PathLike
from hepnets.layers.sets.particle_sum import ParticleSum
from hepnets.runtime.initial_weights import weights_drawn_on_host


def load_model(
    path: PathLike, custom_objects: Mapping[str, Any] | None = None, **options: Any
) -> Any:
    """See `hepnets.load_model`."""
    for name in options:
        if name not in CALLBACK_OPTIONS:
            raise unknown_name("option of load_model", name, CALLBACK_OPTIONS)
    path = Path(path)
    kind = storage.identify(path)
    if kind in (Kind.KERAS_WEIGHTS, Kind.ENERGYFLOW_WEIGHTS):
        raise InputError(f"{path}: holds weights only; build the model and call load_weights")
    own = dict(custom_objects or {})
    with storage.reading_model(path, "a model"), keras.saving.custom_object_scope(own):
        if kind is Kind.LINEAR:
            return LinearClassifier.load(path)
        is_old = kind is Kind.ENERGYFLOW_MODEL
        with weights_drawn_on_host():
            model = energyflow_models.load(path, own) if is_old else _load_with_keras(path, kind)
        if not isinstance(model, Network):
            return model
        architecture = _architecture_of(model).around(model, **options)
    architecture.remember_file(path)
    return architecture


def _load_with_keras(path: PathLike, kind: Kind) -> keras.Model:
    ours = {
        stock: keras.saving.get_registered_object(registered)
        for registered, (_, stock) in storage.STOCK_CLASSES.items()
        if kind is Kind.NETWORK
    }
    ours["Network"] = Network  # as Keras's HDF5 format names it
    with storage.named_for_keras(path, kind) as copy:
        try:
            return keras.saving.load_model(copy, ours, safe_mode=True)
        except (TypeError, ValueError) as error:
            cause = _innermost(error)
        try:  # a loss of the user's own need not stand in the way of predicting
            model = keras.saving.load_model(copy, ours, compile=False, safe_mode=True)
        except (TypeError, ValueError) as error:
            first_line = str(_innermost(error)).partition("\n")[0]
            hint = "functions and classes of your own go in custom_objects"
            raise InputError(f"{path}: {first_line} ({hint})") from error
    energyflow_models.warn_uncompiled(path, cause)
    return model


def _innermost(error: BaseException) -> BaseException:
    """Keras wraps the cause once for each level of the model."""
    return _innermost(error.__context__) if error.__context__ else error


def _architecture_of(model: Network) -> type[NNBase]:
    if any(isinstance(layer, ParticleSum) for layer in model.layers):
        return EFN if len(model.inputs[0].shape) == 2 else PFN
    return DNN if len(model.inputs[0].shape) == 2 else CNN
