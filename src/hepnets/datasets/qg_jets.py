"""Simulated quark and gluon jets by Komiske, Metodiev and Thaler (arXiv:1810.05165).

Pythia: doi.org/10.5281/zenodo.3164691. Herwig: doi.org/10.5281/zenodo.3066475.
"""

import numpy as np

from hepnets.core.files import PathLike
from hepnets.datasets.samples import CACHE_DIR, first_rows
from hepnets.errors import InputError, check_choice

__all__ = ["load"]

_STEMS = {"pythia": "QG_jets", "herwig": "QG_jets_herwig"}
_FILES = 20


def load(
    num_data: int = 100000,
    pad: bool = True,
    ncol: int = 4,
    generator: str = "pythia",
    with_bc: bool = False,
    cache_dir: PathLike = CACHE_DIR,
) -> tuple[np.ndarray, np.ndarray]:
    """`X` and `y` of the first `num_data` jets, or with −1 of all two million.

    `X` is (jets, slots, ncol): the first `ncol` of pT, y, φ and the PDG code, padded with zeros.
    Without `pad` it is an object array of (particles, ncol). `y` is 1 for quarks and 0 for gluons.
    `with_bc` picks the sample that has b and c jets too. Files are kept in `cache_dir`/datasets.
    """
    check_choice("generator", generator, _STEMS)
    if ncol not in (1, 2, 3, 4):
        raise InputError(f"ncol must be 1, 2, 3 or 4, not {ncol!r}")
    parts, labels = [], []
    for X, y in first_rows(_file_names(generator, with_bc), num_data, cache_dir):
        columns = X[..., : int(ncol)]
        parts.append(columns if pad else _without_padding(columns))
        labels.append(y)
    return _stacked(parts) if pad else np.concatenate(parts), np.concatenate(labels)


def _file_names(generator: str, with_bc: bool) -> list[str]:
    stem = _STEMS[generator] + ("_withbc" if with_bc else "")
    names = [f"{stem}_{number}.npz" for number in range(_FILES)]
    return ["QG_jets.npz", *names[1:]] if stem == "QG_jets" else names


def _without_padding(jets: np.ndarray) -> np.ndarray:
    return np.fromiter((jet[jet[:, 0] > 0] for jet in jets), object, len(jets))


def _stacked(parts: list[np.ndarray]) -> np.ndarray:
    """Pad and join the parts. It empties the list as it goes, so as not to hold gigabytes twice."""
    slots = max(part.shape[1] for part in parts)
    jets = np.zeros((sum(map(len, parts)), slots, parts[0].shape[2]), parts[0].dtype)
    stop = len(jets)
    while parts:
        part = parts.pop()
        jets[stop - len(part) : stop, : part.shape[1]] = part
        stop -= len(part)
    return jets
