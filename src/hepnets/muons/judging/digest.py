"""All that the metrics need of each track: its truth, its stations and the deployed pT."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from hepnets.muons.stand_ins import with_stand_ins
from hepnets.muons.tracks import Tracks


@dataclass(frozen=True, eq=False)
class Digest:
    """Labelled tracks without their hits: 19 bytes a track, and 5 for the deployed trigger."""

    pt_gev: np.ndarray  # (tracks,) float32
    charge: np.ndarray  # (tracks,) int8
    eta: np.ndarray  # (tracks,) float32; NaN where unknown
    phi: np.ndarray  # (tracks,) float32, in radians; likewise
    dxy_cm: np.ndarray  # (tracks,) float32; 0 where unknown
    combination: np.ndarray  # (tracks,) uint8, as in `Tracks`, with RPC stand-ins counted
    mode: np.ndarray  # (tracks,) uint8
    trigger_pt_gev: np.ndarray | None = None
    trigger_charge: np.ndarray | None = None

    @classmethod
    def of(cls, tracks: Tracks) -> Self:
        return cls(
            tracks.pt_gev,
            np.sign(tracks.q_over_pt).astype(np.int8),
            tracks.eta.copy(),
            tracks.phi.copy(),
            np.zeros(len(tracks), np.float32) if tracks.dxy_cm is None else tracks.dxy_cm,
            with_stand_ins(tracks).combination,
            tracks.mode,
            tracks.trigger_pt_gev,
            tracks.trigger_charge,
        )

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """With the columns that every part has."""
        columns = {one.name: [getattr(part, one.name) for part in parts] for one in fields(cls)}
        return cls(
            **{
                name: np.concatenate(column)
                for name, column in columns.items()
                if all(part is not None for part in column)
            }
        )

    def __len__(self) -> int:
        return len(self.pt_gev)
