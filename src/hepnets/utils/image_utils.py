"""Jet images and their scaling."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal

import numpy as np

from hepnets.data.geometry import add_to_images, hardest_phi, wrap_phi
from hepnets.data.padding import real_particles
from hepnets.data.ragged import offsets_of
from hepnets.errors import InputError, check_choice
from hepnets.utils.pids import is_charged

Channels = int | Sequence[int] | None

_JETS_IN_A_BLOCK = 512
_VALUES_IN_A_BLOCK = 1 << 16
_ROWS_TO_JUDGE_BY = 256


def pixelate(
    jet: Any,
    npix: int = 33,
    img_width: float = 0.8,
    nb_chan: int = 1,
    norm: bool = True,
    charged_counts_only: bool = False,
) -> np.ndarray:
    """The image, (npix, npix, nb_chan), of particles (pT, y, φ, PDG code), with φ down the rows.

    Channel 0 holds pT, summing to 1 if `norm`, and channel 1 counts particles. The pixel grid
    is fixed in the detector, and the jet's centroid falls in the middle pixel. A padded array
    (jets, slots, columns) gives all its images at once, many times sooner than a loop.
    """
    particles = np.ma.filled(jet, 0) if hasattr(jet, "mask") else np.asarray(jet)
    by_charge = nb_chan == 2 and charged_counts_only
    if nb_chan not in (1, 2):
        raise InputError(f"nb_chan must be 1 or 2, not {nb_chan}")
    if not (npix >= 1 and img_width > 0):
        raise InputError(f"npix and img_width must be positive, not {npix} and {img_width}")
    if particles.ndim not in (2, 3) or particles.shape[-1] < 3 + by_charge:
        columns = "pT, y, φ and the PDG code" if by_charge else "pT, y and φ"
        raise InputError(f"pixelate needs particles with {columns}, not shape {particles.shape}")
    batch = particles if particles.ndim == 3 else particles[np.newaxis]
    images = np.zeros((len(batch), npix, npix, nb_chan))
    for start in range(0, len(batch), _JETS_IN_A_BLOCK):
        block = slice(start, start + _JETS_IN_A_BLOCK)
        places, real = real_particles(batch[block], start)
        index = places // max(batch.shape[1], 1)
        pixel = _grid_places(index, real, img_width / npix) + npix // 2
        counted = None
        if nb_chan == 2:
            counted = is_charged(real[3]) if by_charge else real[0] > 0
        add_to_images(images[block], index, pixel, real[0], counted, norm)
    return images if particles.ndim == 3 else images[0]


def standardize(
    *args: np.ndarray,
    channels: Channels | Literal["auto"] = "auto",
    copy: bool = False,
    reg: float = 1e-10,
) -> list[np.ndarray]:
    """Divide every data set by each pixel's standard deviation in the first, plus `reg`.

    `channels` picks from the last axis, and None is all of them. So is 'auto', except that it
    leaves sparse data such as jet images unscaled, as EnergyFlow does: a hit in a pixel that is
    nearly always empty would grow to thousands. Without `copy` the arrays change in place. A pixel
    that is constant in the first data set is left unscaled.
    """
    if isinstance(channels, str):
        check_choice("channels", channels, ["auto"])
        channels = [] if _is_sparse(_checked(args)[0]) else None

    def deviation(data: np.ndarray) -> np.ndarray:
        # One pass, about the first image: that keeps the precision and finds constants exactly.
        sums, squares = np.zeros(data.shape[1:]), np.zeros(data.shape[1:])
        for block in _blocks(data):
            shifted = block - data[0]
            sums += shifted.sum(axis=0)
            squares += np.einsum("i...,i...->...", shifted, shifted)
        variance = (squares / len(data) - (sums / len(data)) ** 2).clip(min=0)
        return np.where(variance == 0, 1, np.sqrt(variance) + reg)

    return _adjust(args, channels, copy, deviation, np.divide)


def zero_center(
    *args: np.ndarray, channels: Channels = None, copy: bool = False
) -> list[np.ndarray]:
    """Subtract from every data set each pixel's mean in the first. Options as in `standardize`."""

    def mean(data: np.ndarray) -> np.ndarray:
        sums = (block.sum(axis=0) for block in _blocks(data))
        return sum(sums, np.zeros(data.shape[1:])) / len(data)

    return _adjust(args, channels, copy, mean, np.subtract)


def _grid_places(jet: np.ndarray, particles: np.ndarray, pixel_width: float) -> np.ndarray:
    """Each particle's pixel in φ and y, (2, particles), counted from that of its jet's centroid."""
    pt, position = particles[0], particles[2:0:-1]
    phi, highest = position[0], np.full(jet[-1] + 1 if len(jet) else 0, -np.inf)
    np.maximum.at(highest, jet, phi)
    if (highest[jet] - phi > np.pi).any():
        hardest = hardest_phi(pt, phi, offsets_of(np.bincount(jet)))
        # The grid is fixed in the detector, so the side matters: a jet is joined on the upper one.
        position[0] = wrap_phi(phi, wrap_phi(hardest, highest[jet]))
    moments = np.array([np.bincount(jet, values) for values in position * pt])
    centroid = moments.take(jet, axis=1) / np.bincount(jet, pt)[jet]
    return np.ceil(position / pixel_width - 0.5) - np.ceil(centroid / pixel_width - 0.5)


def _blocks(data: np.ndarray) -> Iterator[np.ndarray]:
    step = max(1, _VALUES_IN_A_BLOCK // max(1, data[0].size))
    return (data[start : start + step] for start in range(0, len(data), step))


def _is_sparse(data: np.ndarray) -> bool:
    """Whether most pixels have one value in most rows. Once centred, that value is not 0."""
    sample = data[:: max(1, len(data) // _ROWS_TO_JUDGE_BY)]
    mostly_empty = (sample == np.median(sample, axis=0)).mean(axis=0) > 0.5
    return bool(mostly_empty.mean() > 0.5)


def _checked(datasets: Sequence[np.ndarray]) -> list[np.ndarray]:
    arrays = [np.asanyarray(data) for data in datasets]
    if not arrays or arrays[0].ndim < 2 or len(arrays[0]) == 0:
        raise InputError("the first data set must have at least one row and two axes")
    if len(shapes := {array.shape[1:] for array in arrays}) > 1:
        raise InputError(f"the data sets' rows differ in shape: {sorted(shapes)}")
    return arrays


def _adjust(
    datasets: Sequence[np.ndarray],
    channels: Channels,
    copy: bool,
    statistic: Callable[[np.ndarray], np.ndarray],
    operation: np.ufunc,
) -> list[np.ndarray]:
    """Combine each data set with the `statistic` of the first, which `operation` takes out."""
    arrays = _checked(datasets)
    if not copy and any(array.dtype.kind != "f" for array in arrays):
        raise InputError("an array of integers cannot change in place; pass copy=True")
    arrays = [array if array.dtype.kind == "f" else array.astype(np.float64) for array in arrays]
    neutral = 1 if operation is np.divide else 0
    values = np.full(arrays[0].shape[1:], neutral, np.float64)
    picked = np.s_[:] if channels is None else np.array(channels, np.intp)
    values[..., picked] = statistic(arrays[0])[..., picked]
    if not np.isfinite(values).all():
        place = np.argwhere(~np.isfinite(values))[0].tolist()
        raise InputError(f"the first data set has NaN or infinity at the pixel {place}")
    return [operation(a, values.astype(a.dtype), out=None if copy else a) for a in arrays]
