"""Model and weight files. They are written atomically and recognised by content, not by name."""

import json
import os
import shutil
import tempfile
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from enum import Enum, auto
from pathlib import Path
from typing import Any

import h5py
import keras

import hepnets
from hepnets.archs.saving import tensorflow_files, weight_files
from hepnets.core.files import Json, PathLike, atomic_path, check_output, partial_prefix, reading
from hepnets.errors import InputError

FORMAT_VERSION = 1
MANIFEST = "hepnets.json"

# Saved as the Keras classes they stand for, so that a DNN or CNN opens without hepnets.
_STOCK_NAMES = {
    "hepnets>Network": "Functional",
    "hepnets>Conv2D": "Conv2D",
    "hepnets>MaxPooling2D": "MaxPooling2D",
}


class Kind(Enum):
    """What a file holds, and who wrote it."""

    NETWORK = auto()
    LINEAR = auto()
    KERAS_ARCHIVE = auto()
    KERAS_HDF5 = auto()
    KERAS_WEIGHTS = auto()
    ENERGYFLOW_MODEL = auto()
    ENERGYFLOW_WEIGHTS = auto()

    @property
    def suffix(self) -> str:
        """The name under which Keras would read it."""
        return {Kind.KERAS_HDF5: ".h5", Kind.KERAS_WEIGHTS: ".weights.h5"}.get(self, ".keras")


def identify(path: PathLike) -> Kind:
    if tensorflow_files.index_of(path):
        is_whole = tensorflow_files.is_saved_model(path)
        return Kind.ENERGYFLOW_MODEL if is_whole else Kind.ENERGYFLOW_WEIGHTS
    if Path(path).is_dir():
        raise InputError(
            f"{path}: expected a model file or a SavedModel; a run folder opens with "
            "hepnets.workflows.open_run"
        )
    with reading(path, "a model"):
        if h5py.is_hdf5(path):
            return _identify_hdf5(path)
        with zipfile.ZipFile(path) as archive:
            if MANIFEST not in archive.namelist():
                is_old = json.loads(archive.read("metadata.json"))["keras_version"].startswith("2")
                return Kind.ENERGYFLOW_MODEL if is_old else Kind.KERAS_ARCHIVE
            manifest = json.loads(archive.read(MANIFEST))
        if manifest["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path}: saved by hepnets {manifest['hepnets']}; upgrade to open it")
        return Kind[manifest["kind"].upper()]


def reading_model(path: PathLike, what: str) -> AbstractContextManager[None]:
    """`files.reading`, also for TensorFlow's formats, whose path is not that of a file."""
    return reading(tensorflow_files.index_of(path) or path, what)


def _identify_hdf5(path: PathLike) -> Kind:
    with h5py.File(path) as file:
        if "model_config" in file.attrs:
            is_old = weight_files.text(file.attrs["keras_version"]).startswith("2")
            return Kind.ENERGYFLOW_MODEL if is_old else Kind.KERAS_HDF5
        if "vars" in file and "name" in file["vars"].attrs:
            return Kind.KERAS_WEIGHTS
        if "layer_names" in file.attrs or "layers" in file:
            return Kind.ENERGYFLOW_WEIGHTS
    raise InputError(f"{path}: this HDF5 file holds neither a model nor weights")


def write_manifest(archive: zipfile.ZipFile, kind: Kind, **content: Any) -> None:
    header = {"format_version": FORMAT_VERSION, "hepnets": hepnets.__version__}
    archive.writestr(MANIFEST, json.dumps({**header, "kind": kind.name.lower(), **content}))


def check_writable(path: PathLike, overwrite: bool = True) -> None:
    """By trying, as permissions say nothing of quotas, long names or a network's own rules."""
    try:
        check_output(path, overwrite)
        target = Path(os.path.abspath(path))  # noqa: PTH100  (it follows no link)
        if target.exists() and not target.is_file():
            raise InputError(f"{path} is not an ordinary file")
        folder = next(filter(os.path.lexists, target.parents))
        with tempfile.TemporaryDirectory(dir=folder, prefix=partial_prefix(target.name)) as trial:
            stand_in = trial / target.relative_to(folder)
            stand_in.parent.mkdir(parents=True, exist_ok=True)
            stand_in.write_bytes(b"0")
    except (OSError, ValueError) as error:
        cause = f"cannot write {path}: {error.strerror}" if isinstance(error, OSError) else error
        raise InputError(f"filepath: {cause}") from None


def save_model(
    model: keras.Model, path: PathLike, overwrite: bool, include_optimizer: bool = True
) -> None:
    bare = _bare(model)

    def as_stock_class(config: Json) -> Json:
        name = _STOCK_NAMES.get(str(config.get("registered_name")))
        module = type(bare).__module__ if name == "Functional" else "keras.layers"
        stock = {"module": module, "class_name": name, "registered_name": name}
        return config | stock if name else config

    with _drafted(path, overwrite, ".keras") as (draft, scratch):
        keras.saving.save_model(model if include_optimizer else bare, draft)
        with zipfile.ZipFile(draft) as source, zipfile.ZipFile(scratch, "w") as archive:
            config = json.loads(source.read("config.json"), object_hook=as_stock_class)
            archive.writestr("config.json", json.dumps(config))
            for name in source.namelist():
                if name != "config.json":
                    archive.writestr(name, source.read(name))
            write_manifest(archive, Kind.NETWORK)


def save_weights(model: keras.Model, path: PathLike, overwrite: bool) -> None:
    with _drafted(path, overwrite, Kind.KERAS_WEIGHTS.suffix) as (draft, scratch):
        _bare(model).save_weights(draft)
        shutil.copyfile(draft, scratch)


@contextmanager
def _drafted(path: PathLike, overwrite: bool, suffix: str) -> Iterator[tuple[Path, Path]]:
    """A file for Keras to write, and the one that becomes `path`.

    Keras never sees the user's path: it takes those under /hdfs or /gcs for remote ones.
    """
    check_writable(path, overwrite)
    with tempfile.TemporaryDirectory() as folder, atomic_path(path) as scratch:
        yield Path(folder) / f"draft{suffix}", scratch


def load(path: PathLike, kind: Kind) -> keras.Model:
    """The model in a file of one of the kinds that Keras 3 reads."""
    names = {stock: ours for ours, stock in _STOCK_NAMES.items() if kind is Kind.NETWORK}
    names["Network"] = "hepnets>Network"  # as Keras's HDF5 format names it
    ours = {name: keras.saving.get_registered_object(ours) for name, ours in names.items()}
    with _named_for_keras(path, kind) as copy:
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
    warn_uncompiled(path, cause)
    return model


def _innermost(error: BaseException) -> BaseException:
    """Keras wraps the cause once for each level of the model."""
    return _innermost(error.__context__) if error.__context__ else error


def warn_uncompiled(path: PathLike, error: BaseException) -> None:
    cause = str(error).partition("\n")[0]
    warnings.warn(f"{path}: call compile() before training this model ({cause})", stacklevel=2)


def load_weights(model: keras.Model, path: PathLike) -> None:
    """Set all the weights or, if the file does not fit the model, none."""
    path = Path(path)  # as for writing, a slash at the end means nothing
    kind, before = identify(path), model.get_weights()
    try:
        with reading_model(path, "weights for this model"):
            if kind in (Kind.ENERGYFLOW_MODEL, Kind.ENERGYFLOW_WEIGHTS):
                weight_files.load_energyflow(model, path)
                return
            with _named_for_keras(path, kind) as copy:
                _bare(model).load_weights(copy)
            if kind is not Kind.KERAS_HDF5:  # Keras ignores layers that the model lacks
                weight_files.check_all_used(model, path)
    except InputError:
        model.set_weights(before)
        raise


@contextmanager
def _named_for_keras(path: PathLike, kind: Kind) -> Iterator[Path]:
    """A copy of the file with the suffix by which Keras chooses its reader."""
    with tempfile.TemporaryDirectory() as folder:
        yield shutil.copyfile(path, Path(folder) / f"model{kind.suffix}")


def _bare(model: keras.Model) -> keras.Model:
    """The same layers with no optimizer."""
    return keras.Model(model.input, model.output, name=model.name)
