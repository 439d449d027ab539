"""Keras layers, written with `keras.ops`. Import each from its own module."""

from hepnets.backend import import_keras

import_keras()
