"""The ranges of a run's inputs: data in other units are refused, and a mere shift is shown."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hepnets.core.files import Json
from hepnets.data.ragged import row_sums
from hepnets.errors import InputError
from hepnets.reporting.content import Table
from hepnets.training.protocols import Quantity

SAMPLE_ROWS = 8192

_CHECKED_ROWS = 256  # of each file in a block
_FEWEST_ROWS = 8  # for a median that chance cannot take out of the usual sizes
_USUAL_SIZES = (0.002, 0.5, 0.998)
_BULK = (0.16, 0.5, 0.84)
_NARROW = 10  # the widest ratio of usual sizes at which even a single row can be judged
_LEAST_SHIFT = 0.1  # of the training's spread, to be worth a word in the terminal


@dataclass(frozen=True)
class RangeCheck:
    """Measures and checks the quantities that a model with these `needs` takes of a task's rows."""

    quantities: Callable[[Any, Collection[str]], Iterator[Quantity]]  # the task's
    needs: Collection[str]

    def ranges(self, rows: Any) -> Json:
        """For each quantity its ends, its central 68% and its usual sizes, as a run keeps them."""
        return {
            quantity.name: {
                "rows": min(len(rows), len(quantity.values)),
                "range": [float(quantity.values.min()), float(quantity.values.max())],
                "bulk": _bulk(quantity.values),
                "sizes": np.quantile(s, _USUAL_SIZES).tolist()
                if len(s := _sizes(quantity))
                else None,
            }
            for quantity in self.quantities(rows, self.needs)
            if len(quantity.values)
        }

    def refuse_other_units(self, rows: Any, ranges: Json) -> None:
        """Raise for a file whose typical row is far smaller or larger than any usual one."""
        for path, count, quantity, factor in self._of_each_file(rows) if ranges else ():
            if not (usual := ranges.get(quantity.name, {}).get("sizes")):
                continue
            low, typical, high = usual
            if count < _FEWEST_ROWS and high > _NARROW * low:
                continue
            size, is_sure = _typical_size(quantity)
            if is_sure:
                is_off = size < min(low, typical / factor) or size > max(high, typical * factor)
            else:
                is_off = high <= _NARROW * low and (size < low / _NARROW or size > high * _NARROW)
            if is_off:
                raise InputError(
                    f"{path}: {quantity.name} is typically {size:.3g} in size, but was "
                    f"{typical:.3g} in training ({low:.3g} to {high:.3g}), so it seems to be in "
                    "another unit; if it is not, give predict or evaluate --ignore-ranges"
                )

    def refuse_mixed_units(self, rows: Any) -> None:
        """Among training files, of which a model would learn to tell the classes by their units."""
        first: dict[str, tuple[str, float]] = {}
        for path, _, quantity, factor in self._of_each_file(rows):
            size, is_sure = _typical_size(quantity)
            if quantity.is_universal and is_sure:
                other, usual = first.setdefault(quantity.name, (path, size))
                if max(size / usual, usual / size) > factor:
                    raise InputError(
                        f"{path}: {quantity.name} is typically {size:.3g} in size, but "
                        f"{usual:.3g} in {other}, so one of them seems to be in another unit"
                    )

    def _of_each_file(self, rows: Any) -> Iterator[tuple[str, int, Quantity, float]]:
        """The file, how many of its rows are looked at, and each quantity that has a unit."""
        for own in rows.origins.of_each_file(_CHECKED_ROWS):
            some = rows if len(own) == len(rows) else rows[own]
            for quantity in self.quantities(some, self.needs):
                if quantity.unit_factor is None:
                    break
                yield rows.origins.path(own[0]), len(own), quantity, quantity.unit_factor


def _bulk(values: np.ndarray) -> list[float]:
    """Quantiles that move smoothly for whole numbers too: ties count half, and are interpolated."""
    distinct, counts = np.unique(values, return_counts=True)
    return np.interp(_BULK, (counts.cumsum() - counts / 2) / len(values), distinct).tolist()


def _typical_size(quantity: Quantity) -> tuple[float, bool]:
    """The median of the rows' sizes, or NaN; and whether there are enough to go by."""
    sizes = np.sort(_sizes(quantity))
    return float(sizes[len(sizes) // 2]) if len(sizes) else np.nan, len(sizes) >= _FEWEST_ROWS


def _sizes(quantity: Quantity) -> np.ndarray:
    """For each row that has values other than zero, the geometric mean of their sizes.

    A change of unit multiplies it, while neither a long tail nor the particles without a track do.
    """
    sizes = np.abs(quantity.values)
    counted = np.isfinite(sizes) & (sizes > 0)
    if quantity.offsets is None:
        return sizes[counted]
    counts = row_sums(counted, quantity.offsets)
    logs = row_sums(np.log(np.where(counted, sizes, 1)), quantity.offsets)
    return np.exp(logs[counts > 0] / counts[counts > 0])


@dataclass
class Thinned:
    """A fair sample of the rows that pass by, of about `SAMPLE_ROWS` at most."""

    parts: list[Any] = field(default_factory=list)
    share: float = 1.0
    random: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    def add(self, block: Any) -> None:
        self.parts.append(block[self.random.random(len(block)) < self.share])
        while sum(map(len, self.parts)) > SAMPLE_ROWS:
            self.parts = [(rows := self.rows)[self.random.random(len(rows)) < 0.5]]
            self.share /= 2

    @property
    def rows(self) -> Any:
        return type(self.parts[0]).concatenate(self.parts)


def shifts(trained: Json, judged: Json) -> Json:
    """For each quantity, how its median and its spread differ from those of the training."""
    found = {}
    for name in (name for name in trained if name in judged):
        (low, median, high), bulk = trained[name]["bulk"], judged[name]["bulk"]
        spread = (high - low) / 2 or np.nan
        found[name] = {
            "training": trained[name]["bulk"],
            "judged": bulk,
            "shift": (bulk[1] - median) / spread,
            "spread_ratio": (bulk[2] - bulk[0]) / 2 / spread,
            # Of either figure, for a bell curve.
            "error": 1.25 * np.sqrt(1 / trained[name]["rows"] + 1 / judged[name]["rows"]),
        }
    return found


def shift_table(found: Json) -> Table:
    def bulk(low: float, median: float, high: float) -> str:
        return f"{median:.4g} ({low:.4g} to {high:.4g})"

    def figure(value: float, form: str) -> str:
        return format(value, form) if np.isfinite(value) else "n/a"

    rows = []
    for name, one in found.items():
        change = figure(one["shift"], "+.2f"), figure(one["spread_ratio"], ".2f")
        rows.append([name, bulk(*one["training"]), bulk(*one["judged"]), *change])
    header = ["input", "in training", "in these data", "shift / spread", "ratio of spreads"]
    return Table("", header, rows)


def shift_note(found: Json) -> str:
    """The inputs that have clearly moved, with their medians and spreads."""
    moved = []
    for name, one in found.items():
        shift, ratio = np.array([one["shift"], one["spread_ratio"]], float)  # null is NaN
        least = max(_LEAST_SHIFT, 4 * one["error"])
        if abs(shift) > least:
            moved.append(f"{name} from {one['training'][1]:.4g} to {one['judged'][1]:.4g}")
        elif max(ratio, 1 / max(ratio, 1e-9)) > 1 + 2 * least:
            before, now = ((one[of][2] - one[of][0]) / 2 for of in ("training", "judged"))
            moved.append(f"the spread of {name} from {before:.3g} to {now:.3g}")
    return "; ".join(moved)
