"""Collider-physics neural networks, from data files to the trigger."""

import os
from typing import Any

from hepnets.backend import select_backend
from hepnets.errors import InputError

__all__ = ["InputError", "load_model"]
__version__ = "0.1.0"

select_backend()


def load_model(
    path: str | os.PathLike[str], custom_objects: dict[str, Any] | None = None, **options: Any
) -> Any:
    """Open a model saved by hepnets or by EnergyFlow, ready to predict or go on training.

    Returns its architecture, or a plain Keras model for one composed of several. No code in the
    file is run: pass your own functions and classes as `custom_objects`. `options` sets
    `filepath`, `patience` and the other callback options, which files do not keep.
    """
    from hepnets.archs.loading import load_model  # Keras takes seconds to import

    return load_model(path, custom_objects, **options)
