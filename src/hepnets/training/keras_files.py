"""The Keras files inside a run folder."""

from pathlib import Path

import keras

from hepnets.files import reading


def load_keras_model(path: Path) -> keras.Model:
    """The layers and weights, uncompiled. Their classes must already be imported."""
    with reading(path, "a Keras model"):
        return keras.saving.load_model(path, compile=False)
