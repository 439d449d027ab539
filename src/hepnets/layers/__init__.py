"""Keras layers, written with `keras.ops`. Import each from its own module."""

from typing import Any

from hepnets.runtime.backend import import_keras

import_keras()

Tensor = Any  # a backend's array, or Keras's symbol for one
