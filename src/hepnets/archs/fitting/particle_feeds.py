"""The particles of an EFN or PFN: padded, masked or ragged in, trimmed and padded out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from hepnets.archs.fitting.feeds import Feed, chunks, first_non_finite, numbers
from hepnets.data.ragged import offsets_of, padded, row_of, runs
from hepnets.data.rows import Rows
from hepnets.errors import InputError
from hepnets.layers.sets.particles import slots_for

_SLOTS_PER_BATCH = 2**16


@dataclass(frozen=True)
class ParticleInput:
    """One input of a set network. The first of them decides which slots are padding."""

    name: str
    given: Any
    features: tuple[int, ...]  # () for an EFN's energy weights

    @property
    def is_ragged(self) -> bool:
        is_objects = isinstance(self.given, np.ndarray) and self.given.dtype == object
        return is_objects or isinstance(self.given, list | tuple) or self._is_awkward

    @property
    def _is_awkward(self) -> bool:
        return type(self.given).__module__.startswith("awkward.")

    def padded(self) -> np.ndarray:
        values = numbers(np.ma.getdata(self.given), self.name)
        if values.ndim < 2 or values.shape[2:] != self.features:
            raise InputError(
                f"{self.name} has shape {values.shape}; expected {self._shape('jets, ')}"
            )
        return values

    def flat(self) -> tuple[np.ndarray, np.ndarray]:
        """All the particles in one array, and how many each jet has."""
        if self._is_awkward:
            return self._flat_awkward()
        jets = [
            jet if _is_plain(jet) else numbers(jet, f"{self.name}[{index}]")
            for index, jet in enumerate(self.given)
        ]
        for index, jet in enumerate(jets):
            if len(jet) and jet.shape[1:] != self.features:
                raise InputError(
                    f"{self.name}[{index}] has shape {jet.shape}; expected {self._shape()}"
                )
        filled = [jet for jet in jets if len(jet)] or [np.zeros((0, *self.features))]
        return np.concatenate(filled), np.array([len(jet) for jet in jets], int)

    def _flat_awkward(self) -> tuple[np.ndarray, np.ndarray]:
        import awkward as ak  # slow to import, and already imported by whoever gets here

        try:
            jets = ak.drop_none(self.given, axis=1)
            counts, flat = ak.to_numpy(ak.num(jets), allow_missing=False), ak.flatten(jets)
            columns = [ak.to_numpy(column, allow_missing=False) for column in ak.unzip(flat)]
        except ValueError as error:
            cause = str(error).partition("\n")[0]
            raise InputError(f"{self.name} is not jets × particles × numbers ({cause})") from None
        values = np.stack(columns, axis=-1) if flat.fields else columns[0]
        if len(values) and values.shape[1:] != self.features:
            raise InputError(
                f"{self.name} has type {self.given.type}; expected {self._shape('jets, ')}"
            )
        return values.reshape(-1, *self.features), counts

    def _shape(self, prefix: str = "") -> str:
        return f"({prefix}{', '.join(['particles', *map(str, self.features)])})"


def particle_feeds(inputs: Sequence[ParticleInput], mask_val: float) -> list[Feed]:
    """One feed for each input, all with the same few slots."""
    if any(part.is_ragged for part in inputs):
        return _ragged_feeds(inputs, mask_val)
    arrays = [part.padded() for part in inputs]
    if len({array.shape[:2] for array in arrays}) > 1:
        shapes = " and ".join(f"{p.name} {a.shape}" for p, a in zip(inputs, arrays, strict=True))
        raise InputError(f"the inputs must have the same jets and slots, not {shapes}")
    if any(np.ma.is_masked(part.given) for part in inputs):
        hidden = reduce(np.logical_or, map(_masked_slots, inputs))
        hidden = hidden.reshape(hidden.shape + (1,) * len(inputs[0].features))
        arrays[0] = np.where(hidden, mask_val, arrays[0])
    width = _slots_in_use(arrays[0], mask_val)
    arrays = [array[:, :width] for array in arrays]
    for part, array in zip(inputs, arrays, strict=True):
        if position := _first_bad(array, arrays[0], 2, mask_val):
            raise _not_finite(part.name, position, array[*position])
    return [_padded_feed(array, slots_for(width), mask_val) for array in arrays]


def _is_plain(jet: Any) -> bool:
    return type(jet) is np.ndarray and jet.ndim > 0 and jet.dtype.kind == "f"


def _masked_slots(part: ParticleInput) -> np.ndarray:
    mask = np.ma.getmaskarray(part.given)
    if not part.features:
        return mask
    whole = _every_feature(mask)
    if np.count_nonzero(mask) != np.count_nonzero(whole) * mask.shape[-1]:
        position = np.argwhere(mask.any(axis=-1) & ~whole)[0].tolist()
        raise InputError(f"{part.name}{position} is partly masked; mask all of a particle or none")
    return whole


def _every_feature(flags: np.ndarray) -> np.ndarray:
    """`flags.all(axis=-1)`, which NumPy is slow at when that axis is short."""
    return reduce(np.logical_and, np.moveaxis(flags, -1, 0))


def _is_mask_val(values: np.ndarray, mask_val: float) -> np.ndarray:
    return np.isnan(values) if np.isnan(mask_val) else values == mask_val


def _slots_in_use(values: np.ndarray, mask_val: float) -> int:
    """The number of slots up to the last that holds a particle in any jet."""
    width = 0
    for rows in chunks(values):
        unused = _is_mask_val(values[rows, width:], mask_val).all(axis=0)
        if not unused.all():
            width += int(np.nonzero(~unused)[0][-1]) + 1
    return width


def _first_bad(
    values: np.ndarray, deciding: np.ndarray, slot_axes: int, mask_val: float
) -> list[int] | None:
    """The first value of a real particle that is not finite."""

    def real(rows: slice) -> np.ndarray:
        padding = _is_mask_val(deciding[rows], mask_val)
        has_features = deciding.ndim > slot_axes
        padding = _every_feature(padding) if has_features else padding | (deciding[rows] == 0)
        return ~padding[..., None] if values.ndim > slot_axes else ~padding

    return first_non_finite(values, real)


def _not_finite(name: str, position: list[int], value: float) -> InputError:
    return InputError(
        f"{name}{position} is {value}: particle {position[1]} of jet {position[0]} must be finite "
        "(for padding that is NaN, set mask_val=nan)"
    )


def _padded_feed(values: np.ndarray, slots: int, mask_val: float) -> Feed:
    def batch(rows: Rows) -> np.ndarray:
        chosen = values[rows]
        result = np.empty((len(chosen), slots, *values.shape[2:]), np.float32)
        result[:, : values.shape[1]], result[:, values.shape[1] :] = chosen, mask_val
        return result

    return Feed(len(values), batch, max(1, _SLOTS_PER_BATCH // slots), mask_val)


def _ragged_feeds(inputs: Sequence[ParticleInput], mask_val: float) -> list[Feed]:
    arrays, all_counts = zip(*(part.flat() for part in inputs), strict=True)
    counts = all_counts[0]
    offsets = offsets_of(counts)
    for part, array, own in zip(inputs, arrays, all_counts, strict=True):
        if len(own) != len(counts):
            raise InputError(f"{part.name} has {len(own)} jets, but {inputs[0].name} {len(counts)}")
        for jet in np.flatnonzero(own != counts)[:1]:
            raise InputError(
                f"jet {jet} has {own[jet]} particles in {part.name}, "
                f"but {counts[jet]} in {inputs[0].name}"
            )
        if position := _first_bad(array, arrays[0], 1, mask_val):
            jet = int(row_of(np.array(position[0]), offsets))
            within = [jet, int(position[0] - offsets[jet]), *position[1:]]
            raise _not_finite(part.name, within, array[*position])
    slots = slots_for(int(counts.max(initial=0)))
    return [_ragged_feed(array, offsets, slots, mask_val) for array in arrays]


def _ragged_feed(values: np.ndarray, offsets: np.ndarray, slots: int, mask_val: float) -> Feed:
    starts, all_counts = offsets[:-1], np.diff(offsets)

    def batch(rows: Rows) -> np.ndarray:
        counts = all_counts[rows]
        return padded(values.take(runs(starts[rows], counts), axis=0), counts, slots, mask_val)

    return Feed(len(starts), batch, max(1, _SLOTS_PER_BATCH // slots), mask_val)
