"""Endcap muon tracks in the trigger's own units, whichever file they came from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from hepnets.core.errors import InputError, Unsuited
from hepnets.data.columns import joined_column
from hepnets.data.origins import Origins, Rows

CSC_SLOTS = ("ME1/1", "ME1/2", "ME2", "ME3", "ME4")
SLOTS = (*CSC_SLOTS, "RE1", "RE2", "RE3", "RE4", "GE1/1", "GE2/1", "ME0")
FIELDS = ("phi", "theta", "bend", "time", "ring", "front", "mask")
PHI, THETA, BEND, TIME, RING, FRONT, MASK = range(len(FIELDS))
MISSING_HIT = np.eye(len(FIELDS), dtype=np.float32)[MASK]

PHI_UNITS_PER_DEGREE = 60
PHI_ORIGIN_DEGREES = -22.0
THETA_DEGREES_PER_UNIT = 0.285
THETA_ORIGIN_DEGREES = 8.5


@dataclass(frozen=True)
class Tracks:
    """Validated tracks. A slice shares their memory; an array of rows copies it.

    `hits[track, slot, field]` follows `SLOTS` and `FIELDS`. A missing hit has mask 1 and zeros
    in its other fields. Data without any RPC, GEM or ME0 hit hold the five CSC slots only.
    """

    hits: np.ndarray  # (tracks, 5 or 12, 7) float32
    road: np.ndarray  # (tracks, 3) float32: straightness, zone, φ / 32
    truth: np.ndarray | None  # (tracks, 3) float32: q/pT in 1/GeV, φ, η; NaN where unknown
    origins: Origins
    kept: dict[str, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.hits)

    def __getitem__(self, rows: Rows | int) -> Self:
        if isinstance(rows, int | np.integer):
            rows = np.array([rows])
        return type(self)(
            self.hits[rows],
            self.road[rows],
            None if self.truth is None else self.truth[rows],
            self.origins[rows],
            {name: column[rows] for name, column in self.kept.items()},
        )

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Join in order, with the slots and the truth that every part has."""
        if len(parts) == 1:
            return parts[0]
        slots = min(len(part.slots) for part in parts)
        truths = [part.truth for part in parts if part.truth is not None]
        return cls(
            np.concatenate([part.hits[:, :slots] for part in parts]),
            np.concatenate([part.road for part in parts]),
            np.concatenate(truths) if len(truths) == len(parts) else None,
            Origins.concatenate([part.origins for part in parts]),
            {name: joined_column(name, [p.kept[name] for p in parts]) for name in parts[0].kept},
        )

    @property
    def groups(self) -> None:
        """Each track is an event of its own."""
        return None

    @property
    def slots(self) -> tuple[str, ...]:
        """`CSC_SLOTS` or `SLOTS`."""
        return SLOTS[: self.hits.shape[1]]

    def slot_hits(self, slots: int) -> np.ndarray:
        """A view of the hits in the first `slots` slots, which the files must have had."""
        if slots > self.hits.shape[1]:
            raise Unsuited(
                " or ".join(self.origins.paths),
                "has no RPC, GEM or ME0 hits, which a model on all slots needs; "
                "use a model on the CSC slots",
            )
        return self.hits[:, :slots]

    @property
    def combination(self) -> np.ndarray:
        """(tracks,) from 0 to 31: bit i is set where `CSC_SLOTS[i]` has a hit."""
        return combinations_of(self.hits)

    @property
    def q_over_pt(self) -> np.ndarray:
        """The true charge over pT, in 1/GeV."""
        return self._known_truth()[:, 0]

    @property
    def pt_gev(self) -> np.ndarray:
        """The true pT."""
        return 1 / np.abs(self.q_over_pt)

    @property
    def eta(self) -> np.ndarray:
        """The true η; NaN for a table that has q/pT alone."""
        return self._known_truth()[:, 2]

    def _known_truth(self) -> np.ndarray:
        if self.truth is None:
            raise InputError(f"{' or '.join(self.origins.paths)}: no true q/pT")
        return self.truth


def combinations_of(hits: np.ndarray) -> np.ndarray:
    present = hits[:, : len(CSC_SLOTS), MASK] == 0
    return present.view(np.uint8) @ (1 << np.arange(len(CSC_SLOTS), dtype=np.uint8))


def combination_name(combination: int) -> str:
    """'ME1/1 ME2 ME4'."""
    return " ".join(name for i, name in enumerate(CSC_SLOTS) if combination >> i & 1) or "no CSC"
