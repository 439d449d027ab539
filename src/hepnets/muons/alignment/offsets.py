"""How far the φ words of each ring are off."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from hepnets.core.files import Json
from hepnets.errors import Unsuited
from hepnets.muons.simulator.geometry import FIRST_SECTOR_DEGREES, SECTOR_DEGREES
from hepnets.muons.stand_ins import RPC_RING, STATION_OF_SLOT, station_hits
from hepnets.muons.tracks import (
    CSC_SLOTS,
    MASK,
    PHI,
    PHI_ORIGIN_DEGREES,
    PHI_UNITS_PER_DEGREE,
    RING,
    STATION_SLOTS,
    Tracks,
)

TERMS = ("constant", "cos", "sin")
# The − and the + endcap, the slots and the rings of `station_hits`, and the terms.
SHAPE = (2, len(CSC_SLOTS), 5, len(TERMS))


@dataclass(frozen=True, eq=False)
class Alignment:
    """A hit's φ word is too large by a + b cos φ + c sin φ, with φ its global azimuth.

    A ring that is turned has a; one that is moved sideways has b and c.
    """

    terms: np.ndarray  # of `SHAPE`, in units of φ

    @classmethod
    def none(cls) -> Self:
        return cls(np.zeros(SHAPE))

    def offsets(self, endcap: Any, sector: Any, slot: Any, ring: Any, phi: Any) -> np.ndarray:
        """What to subtract from these hits' φ words. The arguments broadcast."""
        terms = self.terms[np.greater(endcap, 0).astype(int), slot, np.asarray(ring, int)]
        return (terms * harmonics(global_phi(np.asarray(sector, float), phi))).sum(axis=-1)

    def corrected(self, tracks: Tracks) -> Tracks:
        """The tracks with the offsets subtracted, and their stand-ins in the CSC slots too."""
        endcap, sector = endcap_and_sector(tracks).T[..., None]
        hits = station_hits(tracks.hits)
        offsets = self.offsets(endcap, sector, np.arange(SHAPE[1]), hits[..., RING], hits[..., PHI])
        hits[..., PHI] -= offsets * (1 - hits[..., MASK])
        return replace(tracks, hits=np.concatenate([hits, tracks.hits[:, SHAPE[1] :]], axis=1))

    def imposed(self, tracks: Tracks, share: float = 0.0) -> Tracks:
        """Simulated tracks as a detector with these offsets would give them.

        Of their own misalignment, which differs from track to track, they keep `share`.
        """
        endcap, sector = endcap_and_sector(tracks).T
        hits = tracks.hits.copy()
        for station, slots in enumerate(STATION_SLOTS):
            own = 0 if tracks.misalignment is None else tracks.misalignment[:, station]
            for slot in slots:
                phi, ring, mask = hits[:, slot, [PHI, RING, MASK]].T
                place, ring = (slot, ring) if slot < len(CSC_SLOTS) else (station + 1, RPC_RING)
                shift = self.offsets(endcap, sector, place, ring, phi) - (1 - share) * own
                hits[:, slot, PHI] = np.rint(phi + shift).clip(min=0) * (1 - mask)
        return replace(tracks, hits=hits, misalignment=None)

    def listed(self, tracks: Tracks) -> list[Json]:
        """The terms of each ring in which these tracks have hits."""
        hits, endcap = station_hits(tracks.hits), endcap_and_sector(tracks)[:, 0]
        track, slots = np.nonzero(hits[..., MASK] == 0)
        cells = np.stack([endcap[track] > 0, slots, hits[track, slots, RING]], axis=1).astype(int)
        return [
            {
                "ring": _ring_name(*cell),
                "hits": int(count),
                **dict(zip(TERMS, self.terms[tuple(cell)].round(2).tolist(), strict=True)),
            }
            for cell, count in zip(*np.unique(cells, axis=0, return_counts=True), strict=True)
        ]


def _ring_name(is_plus: int, slot: int, ring: int) -> str:
    """As CMS writes it, such as 'ME-2/1'."""
    station = f"{'-+'[is_plus]}{STATION_OF_SLOT[slot] + 1}"
    if ring == RPC_RING:
        return f"RE{station}"
    return f"ME{station}/{ring if slot else '1a' if ring == 4 else '1b'}"


def global_phi(sector: Any, phi: Any) -> Any:
    """In radians, from a φ word; for arrays or tensors."""
    start_degrees = FIRST_SECTOR_DEGREES + PHI_ORIGIN_DEGREES + SECTOR_DEGREES * (sector - 1)
    return (start_degrees + phi / PHI_UNITS_PER_DEGREE) * (math.pi / 180)


def harmonics(radians: np.ndarray) -> np.ndarray:
    return np.stack([np.ones_like(radians), np.cos(radians), np.sin(radians)], axis=-1)


def endcap_and_sector(tracks: Tracks) -> np.ndarray:
    """(tracks, 2) float32."""
    if tracks.endcap is None or tracks.sector is None:
        raise Unsuited(
            " or ".join(tracks.origins.paths), "has no endcap and sector, which an alignment needs"
        )
    return np.stack([tracks.endcap, tracks.sector], axis=1, dtype=np.float32)
