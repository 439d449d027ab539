"""A fixed-point network from words to words, and the layers in it that learn."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
from hgq.config import QuantizerConfig
from hgq.constraints import MinMax
from hgq.layers import QDense, QEinsum, QEinsumDense

from hepnets.data.rows import Columns
from hepnets.export.firmware.wiring import Format, Tensor, Wires, joined

# Its saturation at zero is the ReLU. With the limits below, every sum is exact in float32.
ACTIVATION = Format(False, 3, 4)
_INTEGER_BITS, _FRACTION_BITS = MinMax(-6, 5), MinMax(-5, 7)

Features = Sequence[tuple[Wires, Format]]


@dataclass(frozen=True)
class Circuit:
    """Training runs only from `features` to `head`: the logic around them is fixed."""

    model: keras.Model
    features: list[Tensor]
    head: Tensor
    loss: Callable[[Tensor, Tensor], Tensor]
    # Further sets of rows for the teacher to label, from the training rows and its predictions.
    variations: Callable[[Any, Columns], Iterable[Any]] = lambda rows, taught: ()
    # The trained model with its last tables fitted to the training rows, if it has such.
    calibrated: Callable[[Any], keras.Model] | None = None


def gathered(features: Features) -> tuple[Wires, Format]:
    """Groups of features as one vector, with the format that each starts from."""
    formats = [start for wires, start in features for _ in range(len(wires))]
    return joined([wires for wires, _ in features]), Format(*np.transpose(formats))


def in_rows(features: Features) -> tuple[Tensor, Format]:
    """Groups of equal length as (batch, length, groups), with the format of each group."""
    wires, start = gathered(features)
    rows = len(features[0][0])
    order = np.arange(len(wires)).reshape(-1, rows).T.ravel()
    return wires[order].tensor(rows), Format(*(part[::rows] for part in start))


def learned(start: Format) -> QuantizerConfig:
    """A saturating quantiser that learns each channel's width.

    Particles and stations share those widths; otherwise their order would matter.
    """
    return start.config(
        round_mode="RND",
        heterogeneous_axis=(-1,),
        trainable=True,
        ic=_INTEGER_BITS,
        fc=_FRACTION_BITS,
    )


def dense(x: Tensor, units: int, start: Format = ACTIVATION) -> Tensor:
    """Quantises `x`, then maps its last axis linearly."""
    return QDense(units, **_learning(start))(x)


def einsum_dense(
    x: Tensor, equation: str, shape: tuple[int, ...], bias_axes: str, start: Format = ACTIVATION
) -> Tensor:
    return QEinsumDense(equation, shape, bias_axes=bias_axes, **_learning(start))(x)


def stack(x: Tensor, widths: Sequence[int], start: Format = ACTIVATION) -> Tensor:
    """Dense layers with a saturating ReLU between them, and none after the last."""
    for units in widths:
        x, start = dense(x, units, start), ACTIVATION
    return x


def pooled(equation: str, x: Tensor, weights: Tensor, weight_format: Format) -> Tensor:
    """A weighted sum of the ReLU of `x`. It is exact, so the order of its terms plays no part."""
    return QEinsum(equation, iq_confs=[learned(ACTIVATION), weight_format.config()])([x, weights])


def _learning(start: Format) -> dict[str, Any]:
    # Each weight has a width of its own, and is pruned when that reaches zero. Its integer
    # bits follow its value, so it never overflows.
    weights = {"overflow_mode": "WRAP", "fr": None, "ir": None}
    return {
        "iq_conf": learned(start),
        "kq_conf": QuantizerConfig("kif", "weight", f0=5, fc=_FRACTION_BITS, **weights),
        # A fine bias costs next to nothing. Declared as a "bias", it could wrap.
        "bq_conf": QuantizerConfig("kif", "weight", f0=6, fc=MinMax(6, 7), **weights),
        "kernel_initializer": "he_uniform",
    }
