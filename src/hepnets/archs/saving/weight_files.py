"""The arrays inside weight files, including those that EnergyFlow wrote through Keras 2."""

import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import h5py
import keras
from keras import layers

from hepnets.archs.saving import tensorflow_files
from hepnets.archs.structure import flat_layers
from hepnets.core.files import PathLike
from hepnets.errors import InputError
from hepnets.layers.dense import ParticleDense

_WORD_START = re.compile("(?<=.)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])")


def text(value: str | bytes) -> str:
    """An HDF5 attribute, which Keras 2.2 wrote as bytes."""
    return value.decode() if isinstance(value, bytes) else value


def load_energyflow(model: keras.Model, path: PathLike) -> None:
    weighted = [
        layer for layer in flat_layers(model) if layer.weights and not hasattr(layer, "phi")
    ]
    if index := tensorflow_files.index_of(path):
        _assign(weighted, tensorflow_files.weights_by_layer(index), path)
        return
    with _opened(path) as file:
        _assign(weighted, _by_class(file, weighted) if "layers" in file else _by_order(file), path)
    check_all_used(model, path)


def _assign(weighted: list[layers.Layer], stored: list[list[Any]], path: PathLike) -> None:
    if len(stored) != len(weighted):
        raise InputError(
            f"{path}: holds weights for {len(stored)} layers, but the model has {len(weighted)}"
        )
    for layer, arrays in zip(weighted, stored, strict=True):
        found, expected = [a.shape for a in arrays], [tuple(w.shape) for w in layer.weights]
        if found != expected:
            raise InputError(f"{path}: holds {found} for {layer.name}, which needs {expected}")
        layer.set_weights([array[()] for array in arrays])


def check_all_used(model: keras.Model, path: PathLike) -> None:
    """Refuse the weights of a deeper model whose first layers happen to fit."""
    arrays: list[str] = []
    with _opened(path) as file:
        if "layers" in file:
            file["layers"].visititems(
                lambda name, item: arrays.append(name) if isinstance(item, h5py.Dataset) else None
            )
    if len(arrays) > len(model.weights):
        raise InputError(
            f"{path}: holds {len(arrays)} weight arrays, but the model has {len(model.weights)}"
        )


@contextmanager
def _opened(path: PathLike) -> Iterator[h5py.File]:
    source: PathLike | io.BytesIO = path
    if not h5py.is_hdf5(path):
        with zipfile.ZipFile(path) as archive:
            source = io.BytesIO(archive.read("model.weights.h5"))
    with h5py.File(source) as file:
        yield file


def _by_order(file: h5py.File) -> list[list[h5py.Dataset]]:
    root = file.get("model_weights", file)
    groups = [root[text(name)] for name in root.attrs["layer_names"]]
    stored = [[group[text(name)] for name in group.attrs["weight_names"]] for group in groups]
    return [arrays for arrays in stored if arrays]


def _by_class(file: h5py.File, weighted: list[layers.Layer]) -> list[list[h5py.Dataset]]:
    seen: Counter[str] = Counter()
    stored = []
    for layer in weighted:
        folder = _folder_of(layer)
        group = file.get(f"layers/{folder.format(f'_{seen[folder]}' if seen[folder] else '')}/vars")
        seen[folder] += 1
        if group is not None:
            stored.append([group[str(index)] for index in range(len(group))])
    return stored


def _folder_of(layer: layers.Layer) -> str:
    """Archives file each layer under its class, with a number for all but the first."""
    if isinstance(layer, ParticleDense):
        return "time_distributed{}/layer"
    return _WORD_START.sub("_", type(layer).__name__).lower() + "{}"
