"""EnergyFlow's array helpers, with its signatures."""

from hepnets.utils.data_utils import data_split, to_categorical
from hepnets.utils.image_utils import pixelate, standardize, zero_center
from hepnets.utils.pids import remap_pids

__all__ = [
    "data_split",
    "pixelate",
    "remap_pids",
    "standardize",
    "to_categorical",
    "zero_center",
]
