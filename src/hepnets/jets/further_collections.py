"""A jet's objects other than its particles, such as secondary vertices, as flat arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hepnets.data.ragged import offsets_after, offsets_of
from hepnets.data.rows import Columns
from hepnets.errors import InputError
from hepnets.jets.arrays import collection_of
from hepnets.jets.assembly import Flattener, is_padded


def flat_collections(
    source: str, features: Mapping[str, Any], valid: Mapping[str, Any], first_row: int = 0
) -> dict[str, Columns]:
    """The fields of `Jets` for features such as "SV.mass", each with one row a jet.

    `valid` has, for any collection with padding, an array that is zero just there.
    """
    offsets: Columns = {}
    flat_features: Columns = {}
    for collection, arrays in _by_collection(source, features).items():
        marks = [valid[collection]] if collection in valid else []
        if not marks and any(map(is_padded, arrays.values())):
            raise InputError(
                f"{source}: the collection {collection} is padded; name as its `valid` a column "
                "that is zero or false just in the padding, such as the pT"
            )
        flat = Flattener.like(source, collection, [*marks, *arrays.values()], first_row, "object")
        is_real = flat("valid", marks[0]) != 0 if marks else np.ones(flat.particles.sum(), bool)
        offsets[collection] = offsets_after(is_real, offsets_of(flat.particles))
        flat_features |= {name: flat(name, array)[is_real] for name, array in arrays.items()}
    return {"collection_offsets": offsets, "collection_features": flat_features}


def real_slots(source: str, features: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """As `valid`, for arrays in memory: a slot is padding where all features are zero or masked."""
    valid = {}
    for collection, arrays in _by_collection(source, features).items():
        if padded := list(filter(is_padded, arrays.values())):
            alike = (array for array in padded if array.shape == padded[0].shape)
            valid[collection] = np.logical_or.reduce([np.ma.filled(a, 0) != 0 for a in alike])
    return valid


def _by_collection(source: str, features: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    collections: dict[str, dict[str, Any]] = {}
    for name, array in features.items():
        if "." not in name.strip("."):
            raise InputError(f"{source}: {name!r} must name its collection too, as 'SV.mass' does")
        collections.setdefault(collection_of(name), {})[name] = array
    return collections
