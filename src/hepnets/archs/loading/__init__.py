"""Opening any model file as the architecture that it holds."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import keras

from hepnets.archs.cnn import CNN
from hepnets.archs.dnn import DNN
from hepnets.archs.efn import EFN, PFN
from hepnets.archs.linear import LinearClassifier
from hepnets.archs.loading import energyflow_models
from hepnets.archs.model import ArchModel
from hepnets.archs.nnbase import NNBase
from hepnets.archs.options import CALLBACK_OPTIONS
from hepnets.archs.saving import model_files
from hepnets.archs.saving.model_files import Kind
from hepnets.core.files import PathLike
from hepnets.errors import InputError, check_choice
from hepnets.layers.sets.particle_sum import ParticleSum
from hepnets.runtime.cache import cached_compilation


def load_model(
    path: PathLike, custom_objects: Mapping[str, Any] | None = None, **options: Any
) -> Any:
    """Open a model saved by hepnets or by EnergyFlow, ready to predict or go on training.

    Returns its architecture, or a plain Keras model for one composed of several. No code in the
    file is run: pass your own functions and classes as `custom_objects`. `options` sets
    `filepath`, `patience` and the other callback options, which files do not keep.
    """
    for name in options:
        check_choice("option of load_model", name, CALLBACK_OPTIONS)
    path = Path(path)
    kind = model_files.identify(path)
    if kind in (Kind.KERAS_WEIGHTS, Kind.ENERGYFLOW_WEIGHTS):
        raise InputError(f"{path}: holds weights only; build the model and call load_weights")
    own = dict(custom_objects or {})
    with model_files.reading_model(path, "a model"), keras.saving.custom_object_scope(own):
        if kind is Kind.LINEAR:
            return LinearClassifier.load(path)
        is_old = kind is Kind.ENERGYFLOW_MODEL
        with cached_compilation():
            model = energyflow_models.load(path, own) if is_old else model_files.load(path, kind)
        if not isinstance(model, ArchModel):
            return model
        architecture = _architecture_of(model).around(model, **options)
    architecture.remember_file(path)
    return architecture


def _architecture_of(model: ArchModel) -> type[NNBase]:
    if any(isinstance(layer, ParticleSum) for layer in model.layers):
        return EFN if len(model.inputs[0].shape) == 2 else PFN
    return DNN if len(model.inputs[0].shape) == 2 else CNN
