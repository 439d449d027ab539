"""The Keras files inside a run folder."""

import zipfile
from pathlib import Path

import keras

from hepnets.core.files import reading
from hepnets.runtime.cache import cached_compilation


def load_keras_model(path: Path) -> keras.Model:
    """The layers and weights, uncompiled. Their classes must already be imported."""
    with reading(path, "a Keras model"), cached_compilation():
        zipfile.ZipFile(path).close()  # Keras would call a truncated file missing
        return keras.saving.load_model(path, compile=False)
