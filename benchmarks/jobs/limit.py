"""One large float32 matrix product, which is as fast as the machine computes."""

from collections.abc import Callable
from functools import cache

import numpy as np


@cache
def blas(side: int) -> Callable[[], object]:
    matrix, product = _matrix(side), _matrix(side)
    return lambda: np.matmul(matrix, matrix, out=product)


@cache
def xla(side: int) -> Callable[[], object]:
    import jax

    matrix = jax.numpy.asarray(_matrix(side))
    jax.block_until_ready(matrix @ matrix)
    return lambda: jax.block_until_ready(matrix @ matrix)


def _matrix(side: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal((side, side), np.float32)
