"""EnergyFlow's array helpers, with its signatures, and the centring that its examples spell out."""

from hepnets.utils import particle_utils
from hepnets.utils.centring import center_jets
from hepnets.utils.data_utils import data_split, to_categorical
from hepnets.utils.image_utils import pixelate, standardize, zero_center
from hepnets.utils.particle_utils import *  # noqa: F403
from hepnets.utils.pids import remap_pids

__all__ = [
    "center_jets",
    "data_split",
    "pixelate",
    "remap_pids",
    "standardize",
    "to_categorical",
    "zero_center",
]
__all__ += particle_utils.__all__
