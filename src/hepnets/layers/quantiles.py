"""Layers that tell where a value lies in a distribution which depends on other quantities."""

import math
from collections.abc import Sequence
from typing import Any, Self

import keras
import numpy as np
from keras import layers, ops

from hepnets.layers import Tensor

_SPIKES, _SPIKE_SHARE = 4, 0.005  # the most values of a column that stand alone, and how common
_LEAST_GAP = 1e-3  # between knots, so that single precision keeps them apart


@keras.saving.register_keras_serializable("hepnets")
class Ramps(layers.Layer):
    """For each column of (rows, k), features that rise from 0 to 1 between neighbouring `edges`.

    A dense layer on them is any broken line in each column, and is flat beyond the outer edges.
    """

    def __init__(self, edges: Sequence[Sequence[float]], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.edges = tuple(tuple(map(float, own)) for own in edges)

    @classmethod
    def fitted_to(cls, sample: np.ndarray, count: int, **kwargs: Any) -> Self:
        """`count` ramps of equal content, and one on each side of a spike, such as a marker."""
        return cls([_edges(column, count) for column in sample.T], **kwargs)

    def call(self, values: Tensor) -> Tensor:
        ramps = []
        for column, edges in enumerate(np.array(own, np.float32) for own in self.edges):
            ramps.append((values[:, column : column + 1] - edges[:-1]) / np.diff(edges))
        return ops.clip(ops.concatenate(ramps, axis=-1), 0, 1)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (input_shape[0], sum(len(own) - 1 for own in self.edges))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "edges": self.edges}


def _edges(column: np.ndarray, ramps: int) -> list[float]:
    values, which, counts = np.unique(column, return_inverse=True, return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:_SPIKES]
    spikes = commonest[counts[commonest] > max(1, _SPIKE_SHARE * len(column))]
    places = [spikes - 1, spikes, spikes + 1]
    if len(others := which[~np.isin(which, spikes)]):
        places.append(
            np.sort(others)[(np.linspace(0.002, 0.998, ramps + 1) * len(others)).astype(int)]
        )
    return values[np.unique(np.concatenate(places).clip(0, len(values) - 1))].tolist()


@keras.saving.register_keras_serializable("hepnets")
class Knots(layers.Layer):
    """Free numbers, (..., k), become rising ones. Zeros give `start`, which must rise.

    The first shifts them all. The others stretch the gaps, as ever shorter and weaker cosine
    waves, so that a gap with few data follows its neighbours.
    """

    def __init__(self, start: Sequence[float], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.start = tuple(map(float, start))

    def call(self, free: Tensor) -> Tensor:
        start = np.array(self.start, np.float32)
        knots, middle = np.arange(len(start)), len(start) // 2
        gaps = knots[:-1, None]
        waves = np.float32(np.cos(np.pi * gaps * (gaps.T + 0.5) / len(gaps)) / (1 + gaps))
        stretch = ops.softplus(ops.matmul(free[..., 1:], waves)) / math.log(2)
        # Counted from the middle, so that a change in one tail leaves the other alone.
        signs = np.float32(gaps < knots) - np.float32(gaps < middle)
        rises = ops.matmul(_LEAST_GAP + stretch * np.diff(start), signs)
        return free[..., :1] + start[middle] + rises

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "start": self.start}


@keras.saving.register_keras_serializable("hepnets")
class QuantileMap(layers.Layer):
    """New logits, (rows, classes), given the quantiles of the old ones, (rows, classes − 1, k).

    Those are of each other class's log odds against the class `reference`. A rising broken line,
    straight beyond its ends, takes each row's own quantiles to knots that all rows share. These
    are learnt, from `start` on, and no gradient reaches the quantiles.
    """

    def __init__(self, start: Sequence[float], reference: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.knots, self.reference = Knots(start), reference

    def build(self, logits_shape: tuple, quantiles_shape: tuple) -> None:
        self.free = self.add_weight(quantiles_shape[1:], "zeros", name="free")

    def call(self, logits: Tensor, quantiles: Tensor) -> Tensor:
        others = np.delete(np.eye(logits.shape[1], dtype=np.float32), self.reference, axis=0)
        odds = ops.matmul(logits - logits[:, self.reference, None], others.T)
        quantiles, knots = ops.stop_gradient(quantiles), self.knots(self.free)
        lower, upper = quantiles[..., :-1], quantiles[..., 1:]
        inner = len(self.knots.start) - 2
        ends = np.array([[-np.inf] + [0] * inner, [1] * inner + [np.inf]], np.float32)
        climbed = ops.clip((odds[..., None] - lower) / (upper - lower), *ends)
        mapped = knots[:, 0] + ops.sum(climbed * (knots[:, 1:] - knots[:, :-1]), axis=-1)
        return ops.matmul(mapped, others)

    def compute_output_shape(self, logits_shape: tuple, quantiles_shape: tuple) -> tuple:
        return logits_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "start": self.knots.start, "reference": self.reference}
