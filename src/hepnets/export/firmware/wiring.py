"""The fixed logic of a circuit, written as arithmetic and built from frozen HGQ2 layers.

Only stock layers convert in both alkaid and hls4ml. So sums and selections become constant
matrices, a multiplexer becomes a ReLU, and any other function a table.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple, Self

import keras
import numpy as np
from hgq.config import QuantizerConfig
from hgq.layers import QDense, QEinsumDense, Quantizer, QUnaryFunctionLUT
from keras import ops

from hepnets.export.firmware.words import Word
from hepnets.layers import Tensor


class Format(NamedTuple):
    """A fixed-point number, or with sequences one for each channel. The sign is an extra bit."""

    signed: Any
    integer_bits: Any
    fraction_bits: Any = 0

    def config(self, place: str = "datalane", **options: Any) -> QuantizerConfig:
        """By default a frozen quantiser that truncates and saturates."""
        per_channel = np.ndim(self.signed) > 0
        k0, i0, f0 = (
            keras.initializers.Constant(np.asarray(part, float).tolist()) for part in self
        )
        defaults = {
            "round_mode": "TRN",
            "overflow_mode": "SAT",
            "heterogeneous_axis": (-1,) if per_channel else (),
            "trainable": False,
            "ir": None,
            "fr": None,
        }
        return QuantizerConfig("kif", place, k0=k0, i0=i0, f0=f0, **defaults | options)


BIT = Format(False, 1)
_CONSTANTS = Format(True, 16, 7)


@dataclass(frozen=True)
class Wires:
    """A vector of signals: Σ tensor @ matrix + offset. It costs nothing until it is used."""

    terms: dict[Tensor, np.ndarray]
    offset: np.ndarray

    @classmethod
    def of(cls, tensor: Tensor) -> Self:
        return cls({tensor: np.eye(tensor.shape[1])}, np.zeros(tensor.shape[1]))

    def __len__(self) -> int:
        return len(self.offset)

    def __matmul__(self, matrix: np.ndarray) -> "Wires":
        return Wires({t: own @ matrix for t, own in self.terms.items()}, self.offset @ matrix)

    def __getitem__(self, places: Any) -> "Wires":
        return self @ np.eye(len(self))[:, places].reshape(len(self), -1)

    def __mul__(self, factor: float) -> "Wires":
        return self @ (factor * np.eye(len(self)))

    def __add__(self, other: "Wires | float") -> "Wires":
        if not isinstance(other, Wires):
            return Wires(self.terms, self.offset + other)
        other = other if len(other) == len(self) else other[[0] * len(self)]
        terms = {
            tensor: np.add(self.terms.get(tensor, 0), other.terms.get(tensor, 0))
            for tensor in self.terms | other.terms
        }
        return Wires(terms, self.offset + other.offset)

    def __sub__(self, other: "Wires | float") -> "Wires":
        return self + other * -1

    def sum(self) -> "Wires":
        return self @ np.ones((len(self), 1))

    def tensor(self, rows: int | None = None) -> Tensor:
        """The signals as (batch, len), or cut into (batch, rows, len / rows)."""
        source = reduce(lambda a, b: keras.layers.Concatenate()([a, b]), self.terms)
        frozen = {
            "kq_conf": _CONSTANTS.config("weight"),
            "bq_conf": _CONSTANTS.config("bias"),
            "kernel_initializer": "zeros",
            "enable_iq": False,
            "trainable": False,
        }
        layer = (
            QDense(len(self), **frozen)
            if rows is None
            else QEinsumDense("bf,frc->brc", (rows, len(self) // rows), bias_axes="rc", **frozen)
        )
        result = layer(source)
        layer.kernel.assign(np.vstack(list(self.terms.values())).reshape(layer.kernel.shape))
        layer.bias.assign(self.offset.reshape(layer.bias.shape))
        return result


def joined(parts: Sequence[Wires]) -> Wires:
    """One vector after another."""
    places = np.eye(sum(map(len, parts)))
    blocks = np.split(places, np.cumsum([len(part) for part in parts])[:-1])
    return reduce(Wires.__add__, map(Wires.__matmul__, parts, blocks))


def input_words(words: Sequence[Word]) -> tuple[Tensor, Wires]:
    """A model's input, and its words. This quantiser changes nothing: it declares the ports."""
    placeholder = keras.Input((len(words),), name="words")
    ports = Format(*np.transpose([(w.signed, w.bits - w.signed, 0) for w in words]))
    return placeholder, Wires.of(Quantizer(ports.config(overflow_mode="WRAP"))(placeholder))


def clipped(values: Wires, to: Format, overflow_mode: str = "SAT") -> Wires:
    """Truncated and saturated. To an unsigned format this is a ReLU too."""
    return Wires.of(Quantizer(to.config(overflow_mode=overflow_mode))(values.tensor()))


def quick_sum(values: Wires) -> Wires:
    """In the fewest levels of adders. Left to itself, alkaid may take two more."""
    while len(values) > 1:
        pair = np.arange(len(values)) // 2
        values = Wires.of((values @ np.eye(pair[-1] + 1)[pair]).tensor())
    return values


def is_negative(values: Wires) -> Wires:
    return clipped(values, Format(True, 0)) * -1


def where(bit: Wires, values: Wires, held_in: Format) -> Wires:
    """`values` where `bit` is 1, and zero elsewhere, without a multiplier."""
    lift = 2**held_in.integer_bits * held_in.signed
    lifted = Format(False, held_in.integer_bits + held_in.signed, held_in.fraction_bits)
    return clipped(values + lift + (bit - 1) * 2**lifted.integer_bits, lifted) - bit * lift


@keras.saving.register_keras_serializable("hepnets")
class Lookup:
    """The activation `values[x]`. Stored entries give the same bits on every machine."""

    __name__ = "lookup"

    def __init__(self, values: Sequence[int]) -> None:
        self.values = [int(value) for value in values]

    def __call__(self, x: Tensor) -> Tensor:
        return ops.take(np.array(self.values, np.float32), ops.cast(x, "int32"))

    def get_config(self) -> dict[str, Any]:
        return {"values": self.values}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**config)


def looked_up(index: Wires, table: np.ndarray) -> Wires:
    """`table[floor(index)]`, rounded; beyond its 2ⁿ entries the nearest end holds."""
    values = np.rint(table).astype(int)
    entries = Format(values.min() < 0, int(np.abs(values).max()).bit_length())
    layer = QUnaryFunctionLUT(
        Lookup(values.tolist()),
        iq_conf=Format(False, len(table).bit_length() - 1).config(),
        oq_conf=entries.config("table", overflow_mode="WRAP"),  # every entry fits
        allow_heterogeneous_input=False,
        allow_heterogeneous_table=False,
        enable_ebops=False,
        trainable=False,
    )
    return Wires.of(layer(index.tensor()))


def tabulated(function: Callable[..., np.ndarray], *words: tuple[Wires, int]) -> Wires:
    """Any `function` of a few unsigned words, each given with its bits, as one table."""
    sizes = [2**bits for _, bits in words]
    strides = np.cumprod([1, *sizes[:-1]])
    parts = [wires * stride for (wires, _), stride in zip(words, strides, strict=True)]
    arguments = np.unravel_index(np.arange(np.prod(sizes)), sizes, order="F")
    return looked_up(reduce(Wires.__add__, parts), function(*arguments))
