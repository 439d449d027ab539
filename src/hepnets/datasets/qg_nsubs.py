"""N-subjettiness of 100,000 simulated quark and gluon jets, as published with EnergyFlow."""

import numpy as np

from hepnets.core.files import PathLike
from hepnets.datasets.samples import CACHE_DIR, first_rows

__all__ = ["load"]


def load(num_data: int = -1, cache_dir: PathLike = CACHE_DIR) -> tuple[np.ndarray, np.ndarray]:
    """`X` and `y` of the first `num_data` jets, or with −1 of all.

    `X` is (jets, 45): τ₁ at β = 0.5, 1 and 2, then τ₂ likewise, up to τ₁₅. `y` is 1 for quarks
    and 0 for gluons. The file is kept in `cache_dir`/datasets.
    """
    ((X, y),) = first_rows(["QG_nsubs.npz"], num_data, cache_dir)
    return X, y
