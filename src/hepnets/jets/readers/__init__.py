"""Jet files of every usual layout, read into `Jets`."""

from collections.abc import Sequence

import numpy as np

from hepnets.files import PathLike, reading
from hepnets.jets.assembly import assemble
from hepnets.jets.faults import validated
from hepnets.jets.jets import Jets


def read(paths: PathLike | Sequence[PathLike], *, labelled: bool | None = None) -> Jets:
    """Read files in EnergyFlow's layout, in order."""
    parts = []
    for path in paths if isinstance(paths, list | tuple) else [paths]:
        with reading(path, "a NumPy archive"), np.load(path) as file:
            labels = file["y"] if labelled or (labelled is None and "y" in file) else None
            names = file["class_names"].tolist() if "class_names" in file else ["gluon", "quark"]
            jets = assemble(
                str(path), *file["X"].transpose(2, 0, 1), labels=labels, class_names=names
            )
        parts.append(validated(jets))
    return Jets.concatenate(parts)
