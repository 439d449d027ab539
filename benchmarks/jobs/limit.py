"""The least seconds for a large float32 matrix product, which is as fast as a machine computes."""

import timeit
from collections.abc import Callable
from functools import cache

import numpy as np


@cache
def blas(side: int) -> Callable[[], float]:
    matrix, product = _matrix(side), _matrix(side)
    return _best_time(lambda: np.matmul(matrix, matrix, out=product))


@cache
def xla(side: int) -> Callable[[], float]:
    import jax

    matrix = jax.numpy.asarray(_matrix(side))
    return _best_time(lambda: jax.block_until_ready(matrix @ matrix))


def _best_time(multiply: Callable[[], object]) -> Callable[[], float]:
    return lambda: min(timeit.repeat(multiply, number=1, repeat=3))


def _matrix(side: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal((side, side), np.float32)
