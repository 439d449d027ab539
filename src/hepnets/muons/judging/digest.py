"""The true pT, charge, η and stations of each track: all that the metrics need."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from hepnets.muons.tracks import Tracks


@dataclass(frozen=True, eq=False)
class Digest:
    """Labelled tracks without their hits: 10 bytes a track."""

    pt_gev: np.ndarray  # (tracks,) float32
    charge: np.ndarray  # (tracks,) int8
    eta: np.ndarray  # (tracks,) float32; NaN where unknown
    combination: np.ndarray  # (tracks,) uint8, as in `Tracks`

    @classmethod
    def of(cls, tracks: Tracks) -> Self:
        charge = np.sign(tracks.q_over_pt).astype(np.int8)
        return cls(tracks.pt_gev, charge, tracks.eta.copy(), tracks.combination)

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(p, one.name) for p in parts]) for one in fields(cls)))

    def __len__(self) -> int:
        return len(self.pt_gev)
