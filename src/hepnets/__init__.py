"""Collider-physics neural networks, from data files to the trigger."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from hepnets.backend import select_backend
from hepnets.errors import InputError

if TYPE_CHECKING:
    from hepnets.archs import ArchBase

__all__ = ["InputError", "load_model"]
__version__ = "0.1.0"

select_backend()


def load_model(path: str | os.PathLike[str]) -> ArchBase:
    """Open a model saved by hepnets or by EnergyFlow, ready to predict or go on training."""
    from hepnets.archs.loading import load_model  # Keras takes seconds to import

    return load_model(path)
