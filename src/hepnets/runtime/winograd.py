"""Convolution on a CPU, as matrix products with 9 multiplications where the plain sum has 16.

Two neighbouring outputs of a kernel with two taps take three products instead of four:

    y₀ = (x₀ − x₁) k₀ + x₁ (k₀ + k₁)        y₁ = x₁ (k₀ + k₁) + (x₂ − x₁) k₁

This is Winograd's F(2, 2). It holds for any kernel if k₀ and k₁ are its even and its odd taps, and
along both axes it gives each block of 2 × 2 outputs from nine small convolutions, the terms.

The batch is the last axis here, so that gathering a matrix of patches copies long runs of memory.
One row of blocks is computed at a time, and pooled while it is still in the cache. Between two
layers the compiler cancels the transposes.
"""

from collections.abc import Sequence
from functools import partial, reduce

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

_INSIDE = lax.GatherScatterMode.PROMISE_IN_BOUNDS
# (term, pixel of a block): whether the term is part of the pixel's sum.
_IS_PART = np.kron([[1, 0], [1, 1], [0, 1]], [[1, 0], [1, 1], [0, 1]])
_TERMS = len(_IS_PART)


def convolve(images: Array, kernel: Array, bias: Array, pooled: bool) -> Array:
    """A 'valid' convolution, channels last. If `pooled`, the maximum of each 2 × 2 block of it."""
    batch, filters = len(images), len(bias)
    size = np.subtract(images.shape[1:3], kernel.shape[:2]) + 1
    blocks, side = (size // 2, 1) if pooled else ((size + 1) // 2, 2)
    taps = np.add(kernel.shape[:2], 1) // 2
    kernel = _resized(kernel, 2 * taps)
    kernels = jnp.stack([k for half in _kernel_terms(kernel, 0) for k in _kernel_terms(half, 1)])

    x = _resized(images.transpose(1, 2, 3, 0), 2 * (blocks + taps) - 1).swapaxes(1, 2)
    rows = _by_rows(x, kernels, pooled) + bias[:, None]
    rows = rows.reshape(blocks[0], side, side, filters, blocks[1], batch)
    outputs = rows.transpose(0, 1, 3, 4, 2, 5).reshape(side * blocks[0], filters, -1, batch)
    return outputs[: size[0], :, : size[1]].transpose(3, 0, 2, 1)


def largest_and_place(pixels: Sequence[Array]) -> tuple[Array, Array]:
    """The elementwise maximum, and which is the first of `pixels` to reach it."""
    places = np.arange(len(pixels), dtype=np.min_scalar_type(len(pixels)))
    largest, winner = reduce(jnp.maximum, pixels), places[-1]
    for place in places[-2::-1]:
        winner = jnp.where(pixels[place] == largest, place, winner)
    return largest, jnp.broadcast_to(winner, largest.shape)


def _resized(array: Array, leading: np.ndarray) -> Array:
    """With its first axes cropped to these sizes, or filled with zeros."""
    shape = (*leading, *array.shape[len(leading) :])
    margins = [(0, new - old, 0) for new, old in zip(shape, array.shape, strict=True)]
    return lax.pad(array, np.zeros((), array.dtype), margins)


def _kernel_terms(kernel: Array, axis: int) -> list[Array]:
    even, odd = (lax.slice_in_dim(kernel, start, None, 2, axis) for start in range(2))
    return [even, even + odd, odd]


def _image_terms(images: Array) -> Array:
    """(height, channels, width, batch) → the same for each term, at half the resolution."""

    def along(x: Array, axis: int) -> list[Array]:
        span = x.shape[axis] - 2
        x0, x1, x2 = (lax.slice_in_dim(x, start, start + span, 2, axis) for start in range(3))
        return [x0 - x1, x1, x2 - x1]

    return jnp.stack([term for half in along(images, 0) for term in along(half, 2)])


class _Patches:
    """The patches of each row of blocks: (terms, taps × channels, blocks × batch)."""

    def __init__(self, terms: Array, kernels: Array) -> None:
        _, height, _, width, batch = terms.shape
        _, tall, wide, _, _ = kernels.shape
        places = np.arange(0, terms.size, batch).reshape(terms.shape[:-1])
        self.rows = places[0, : height - tall + 1, 0, 0]
        self._flat = terms.ravel()
        self._starts = places[:, :tall, :, :wide].swapaxes(2, 3).reshape(_TERMS, -1, 1)
        self._run = (width - wide + 1) * batch

    def of(self, row: Array) -> Array:
        axes = lax.GatherDimensionNumbers((2,), (), (0,))
        return lax.gather(self._flat, self._starts + row, axes, (self._run,), mode=_INSIDE)

    def add(self, flat: Array, row: Array, patches: Array) -> Array:
        """The transpose of `of`, added to `flat`."""
        axes = lax.ScatterDimensionNumbers((2,), (), (0,))
        return lax.scatter_add(flat, self._starts + row, patches, axes, mode=_INSIDE)


def _forward(x: Array, kernels: Array, pooled: bool) -> tuple[Array, tuple]:
    patches = _Patches(_image_terms(x), kernels)
    weights = kernels.reshape(_TERMS, -1, kernels.shape[-1]).mT

    def one(row: Array) -> tuple[Array, Array | None]:
        products = weights @ patches.of(row)
        pixels = [reduce(jnp.add, [products[t] for t in np.flatnonzero(p)]) for p in _IS_PART.T]
        return largest_and_place(pixels) if pooled else (jnp.stack(pixels), None)

    outputs, winners = lax.map(one, patches.rows)
    return outputs, (x, kernels, winners)


def _backward(pooled: bool, saved: tuple, upstream: Array) -> tuple[Array, Array]:
    """Each `d_name` is the gradient with respect to `name`."""
    x, kernels, winners = saved
    terms, pull_back = jax.vjp(_image_terms, x)
    patches = _Patches(terms, kernels)
    weights = kernels.reshape(_TERMS, -1, kernels.shape[-1])
    pixel_bits = np.packbits(_IS_PART, axis=1, bitorder="little")[..., None]

    def one(sums: tuple[Array, Array], given: tuple) -> tuple[tuple[Array, Array], None]:
        row, d_outputs, winner = given
        pixels = [(winner, d_outputs)] if pooled else enumerate(d_outputs)
        d_products = sum(jnp.where(pixel_bits >> place & 1, d, 0) for place, d in pixels)
        d_terms = patches.add(sums[0], row, weights @ d_products)
        return (d_terms, sums[1] + d_products @ patches.of(row).mT), None

    zeros = jnp.zeros_like(terms).ravel(), jnp.zeros_like(weights.mT)
    (d_terms, d_weights), _ = lax.scan(one, zeros, (patches.rows, upstream, winners))
    (d_x,) = pull_back(d_terms.reshape(terms.shape))
    return d_x, d_weights.mT.reshape(kernels.shape)


@partial(jax.custom_vjp, nondiff_argnums=(2,))
def _by_rows(x: Array, kernels: Array, pooled: bool) -> Array:
    """(height, channels, width, batch) → (rows, 4 pixels unless pooled, filters, blocks × batch).

    The gradient gathers the patches anew, and keeps one byte for each pooled value.
    """
    return _forward(x, kernels, pooled)[0]


_by_rows.defvjp(_forward, _backward)
