"""Jet images for convolutional networks."""

import numpy as np

from hepnets.data.geometry import add_to_images
from hepnets.data.ragged import spread
from hepnets.errors import InputError
from hepnets.jets.features import centred
from hepnets.jets.jets import Jets
from hepnets.jets.particles import CHARGED_HADRON, OTHER


def jet_images(
    jets: Jets, pixels: int = 33, width: float = 0.8, charged_counts: bool = False
) -> np.ndarray:
    """Images, (jets, φ, y, channels) float32, `width` across and centred on each jet's centroid.

    Channel 0 is the share of the jet's pT in each pixel. `charged_counts` adds a channel that
    counts charged particles. Unlike in `utils.pixelate`, the grid moves with the jet, so a
    rotation in φ leaves the image as it was.
    """
    if not (pixels >= 1 and width > 0):
        raise InputError(f"pixels and width must be positive, not {pixels} and {width}")
    if charged_counts and jets.particle_type is None:
        raise InputError(f"{jets.origins.paths[0]}: lacks particle_type, needed to count charges")
    images = np.zeros((len(jets), pixels, pixels, 1 + charged_counts), np.float32)
    start = 0
    for block in jets.blocks():
        z, dy, dphi = centred(block)
        pixel = np.floor(np.array([dphi, dy]) * (pixels / width) + pixels / 2)
        charged = None
        if charged_counts and block.particle_type is not None:
            charged = (block.particle_type >= CHARGED_HADRON) & (block.particle_type < OTHER)
        index = spread(np.arange(len(block)), block.offsets)
        add_to_images(images[start:], index, pixel, z, charged, normalise=False)
        start += len(block)
    return images
