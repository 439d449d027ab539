"""Useful floating-point operations: two for each multiply-add of a layer's matrix product."""

from collections.abc import Sequence
from itertools import pairwise

Layers = list[float]  # the multiply-adds of each layer for one input, from the first


def dense(*widths: int, times: float = 1) -> Layers:
    return [times * before * after for before, after in pairwise(widths)]


def valid_convolutions(
    side: int, channels: Sequence[int], kernels: Sequence[int]
) -> tuple[Layers, int]:
    """Each is followed by 2 × 2 pooling. Also gives the number of values that come out."""
    layers = []
    for (before, after), kernel in zip(pairwise(channels), kernels, strict=True):
        side -= kernel - 1
        layers.append((side * kernel) ** 2 * before * after)
        side //= 2
    return layers, side**2 * channels[-1]


def operations(layers: Layers, method: str) -> float:
    """Training adds the gradients of the weights, and those of every input but the first."""
    return 2 * (3 * sum(layers) - layers[0] if method == "fit" else sum(layers))
