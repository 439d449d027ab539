"""The values that a network's inputs take from jets."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hepnets.data.ragged import located, padded, row_sums
from hepnets.data.rows import Rows
from hepnets.jets.arrays import MASS
from hepnets.jets.features import centred, observables
from hepnets.jets.jets import Jets
from hepnets.utils.particle_properties import pids2ms

_FEWEST_OBJECT_SLOTS = 8


def particle_column(jets: Jets, name: str) -> np.ndarray:
    if name in jets.particle_features:
        return jets.particle_features[name]
    return pids2ms(jets.pdg_id) if name == MASS and jets.mass_gev is None else getattr(jets, name)


def spectator_column(jets: Jets, name: str) -> np.ndarray:
    return jets.spectators[name] if name in jets.spectators else observables(jets, [name])[name]


def padded_objects(
    jets: Jets, collection: str, features: Sequence[str], rows: Rows, room: int
) -> np.ndarray:
    """(rows, slots, 1 + features): a 1 for each object, and then its features; zeros elsewhere.

    There are at least `room` slots. Their number is a power of two, since each number compiles.
    """
    counts, objects = located(jets.collection_offsets[collection], rows)
    slots = 2 ** (int(counts.max(initial=max(room, _FEWEST_OBJECT_SLOTS))) - 1).bit_length()
    columns = [jets.collection_features[name][objects] for name in features]
    return padded(np.column_stack([np.ones(counts.sum(), np.float32), *columns]), counts, slots)


def image_width(jets: Jets) -> float:
    """The side of the square about the axis that holds all but a few particles."""
    _, dy, dphi = centred(jets)
    reach = np.quantile(np.maximum(np.abs(dy), np.abs(dphi)), 0.995) if len(dy) else 0
    return max(0.1, round(2 * float(reach), 2))


def jet_scale(jets: Jets) -> np.ndarray:
    """What the layer `JetScale` gives."""
    total = row_sums(jets.pt_gev, jets.offsets)
    moment = row_sums(jets.pt_gev * jets.rapidity, jets.offsets)
    return np.column_stack([total, moment / np.where(total > 0, total, 1)])


def reduced(jets: Jets, **measured: np.ndarray) -> Jets:
    """The jets with what was `measured` as their features, and without any particle or object."""
    without = jets.with_particles(np.zeros(len(jets.pt_gev), bool))
    return replace(without, jet_features=measured, collection_offsets={}, collection_features={})
