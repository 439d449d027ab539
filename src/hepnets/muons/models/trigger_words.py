"""The layers that stand before a network on the trigger's words."""

from typing import Any

import keras
import numpy as np
from keras import ops

from hepnets.layers import Tensor
from hepnets.muons.alignment.offsets import SHAPE, Alignment, global_phi
from hepnets.muons.inputs import TrackInputs
from hepnets.muons.stand_ins import station_hits
from hepnets.muons.tracks import CSC_SLOTS, FIELDS, MASK, PHI, RING

BODY, OFFSETS, SHARE = "body", "offsets", "share"  # the names of layers
_IS_PHI = np.eye(len(FIELDS), dtype=np.float32)[PHI]


@keras.saving.register_keras_serializable("hepnets")
class StandIns(keras.Layer):
    """Trigger words (batch, 12, 7) → `station_hits`, (batch, 5, 7)."""

    def call(self, hits: Tensor) -> Tensor:
        return station_hits(hits, ops)


@keras.saving.register_keras_serializable("hepnets")
class Offsets(keras.Layer):
    """Subtracts an `Alignment` from `station_hits`, given the endcap and sector (batch, 2)."""

    def __init__(self, terms: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.terms = np.asarray(terms, np.float32)

    def call(self, hits: Tensor, sector: Tensor) -> Tensor:
        rings = np.arange(SHAPE[2], dtype=np.float32)
        in_ring = ops.cast(ops.equal(hits[..., RING, None], rings), "float32")
        minus, plus = (ops.sum(ops.multiply(in_ring[..., None], t), axis=2) for t in self.terms)
        a, b, c = ops.unstack(ops.where(sector[:, :1, None] > 0, plus, minus), axis=2)
        phi = global_phi(sector[:, 1:], hits[..., PHI])
        offsets = (a + b * ops.cos(phi) + c * ops.sin(phi)) * (1 - hits[..., MASK])
        return hits - ops.multiply(offsets[..., None], _IS_PHI)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"terms": self.terms.tolist()}


@keras.saving.register_keras_serializable("hepnets")
class Constant(keras.Layer):
    """Hits → (batch, 1), all of one value."""

    def __init__(self, value: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.value = float(value)

    def call(self, hits: Tensor) -> Tensor:
        return ops.zeros_like(hits[:, :1, MASK]) + self.value

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"value": self.value}


def on_trigger_words(
    body: keras.Model,
    inputs: TrackInputs,
    name: str,
    alignment: Alignment | None = None,
    misalignment: float = 1.0,
) -> keras.Model:
    """`body`, which takes one hit a station, behind the stand-ins and any offsets.

    A body that asks is told to reckon with this share of the simulator's `misalignment`.
    """
    given = {key: keras.Input(shape, name=key) for key, shape in inputs.shapes.items()}
    hits = StandIns(name="stand_ins")(given["hits"])
    if alignment:
        hits = Offsets(alignment.terms, name=OFFSETS)(hits, given["sector"])
    if inputs.slots == "all":
        hits = ops.concatenate([hits, given["hits"][:, len(CSC_SLOTS) :]], axis=1)
    offered = given | {"hits": hits, "misalignment": Constant(misalignment, name=SHARE)(hits)}
    return keras.Model(given, body({key: offered[key] for key in body.input}), name=name)
