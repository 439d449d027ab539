"""Hit words in; the charge and a pT word out."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from hepnets.data.rows import Columns
from hepnets.export.firmware.words import Word, digitised
from hepnets.muons.alignment.offsets import endcap_and_sector
from hepnets.muons.firmware import pt_word
from hepnets.muons.inputs import HIT_UNITS, TrackInputs
from hepnets.muons.judging import trigger
from hepnets.muons.judging.spectrum import Spectrum
from hepnets.muons.tracks import (
    BEND,
    CSC_SLOTS,
    FRONT,
    MASK,
    PHI,
    RING,
    STATION_SLOTS,
    THETA,
    Tracks,
)
from hepnets.reporting.bootstrap import Bootstrap

_VALID = Word("valid", 1, False, "1 if the station has a hit; if 0, its other words have no effect")
_ANGLES = (
    Word("phi", 13, False, f"φ, in units of {HIT_UNITS['phi']}"),
    Word("theta", 7, False, f"θ, in units of {HIT_UNITS['theta']}"),
)
_CHAMBER = (
    Word("ring", 3, False, "the ring number, 1 to 4"),
    Word("front", 1, False, "1 for a front chamber, 0 for a rear one"),
)
_SLOPE = Word("bend", 10, True, "the bend as in the study's files, rounded")
_PATTERN = Word("bend", 4, True, "the pattern's bend, -4 to 4, with the sign of dφ/d|z|")
_RPC = Word("rpc", 1, False, "1 if the hit is an RPC's, in place of a CSC's")
HIT_WORDS = {
    "study": (_VALID, *_ANGLES, _SLOPE, *_CHAMBER),
    "trigger": (_VALID, *_ANGLES, _PATTERN, *_CHAMBER, _RPC),
}
HITS = {
    "study": [slot.lower().replace("/", "") for slot in CSC_SLOTS],
    "trigger": ["st1", "st2", "st3", "st4"],
}
_HIT_FIELDS = [MASK, PHI, THETA, BEND, RING, FRONT]
_PLACE = (
    Word("endcap", 1, False, "1 for the - endcap, 0 for the + endcap"),
    Word("sector", 3, False, "the sector that processes the track, 1 to 6"),
)
_CHARGE = Word("charge", 1, False, "1 for a negative muon, 0 for positive")
DXY = Word("dxy", 8, True, "the signed distance from the beam in cm, saturating")


@dataclass(frozen=True)
class MuonPorts:
    known: list[int]  # the hits' `valid` bits, as one number, of the tracks that get a pT
    # The teacher's.
    words: str = "study"
    offsets: list | None = None  # the terms of its `Alignment`
    dxy: bool = False

    quality_name: ClassVar = f"{trigger.MAIN_THRESHOLD_GEV} GeV rate (‰)"

    @property
    def takes(self) -> TrackInputs:
        return TrackInputs(times=False, words=self.words, sector=bool(self.offsets))

    @property
    def inputs(self) -> list[Word]:
        of_hits = [
            replace(word, name=f"{hit}_{word.name}")
            for hit in HITS[self.words]
            for word in HIT_WORDS[self.words]
        ]
        return [*of_hits, *(_PLACE if self.offsets else ())]

    @property
    def outputs(self) -> list[Word]:
        return [_CHARGE, pt_word.PT, *[DXY] * self.dxy]

    def fitted_to(self, train: Tracks, taught: Columns) -> Self:
        known = np.unique(self._valid_bits(train)[np.isfinite(taught["pt"])])
        return replace(self, known=known.tolist(), dxy="dxy" in taught)

    def encode(self, data: Tracks) -> np.ndarray:
        values = list(_hit_values(self.takes.taken(data, "the fixed-point model")).swapaxes(0, 1))
        if self.offsets:
            endcap, sector = endcap_and_sector(data).T
            values += [endcap < 0, sector]
        return digitised(np.column_stack(values), self.inputs)

    def decode(self, words: np.ndarray) -> Columns:
        raw = {f"{word.name}_word": words[:, place] for place, word in enumerate(self.outputs)}
        measured = np.where(raw["pt_word"] > 0, np.float32(1), np.float32(np.nan))
        columns = {
            "pt": measured * pt_word.gev(raw["pt_word"]),
            "charge": measured * (1 - 2 * raw["charge_word"]),
        }
        if self.dxy:
            columns["dxy"] = measured * raw["dxy_word"]
        return columns | {f"{name}_word": raw[f"{name}_word"] for name in columns}

    def targets(self, data: Tracks, taught: Columns) -> tuple[np.ndarray, np.ndarray]:
        """The teacher's log₂ pT, the true q/pT and the teacher's dxy, or else zero."""
        known = np.isfinite(taught["pt"]) & np.isin(self._valid_bits(data), self.known)
        pt_gev = np.where(known, taught["pt"], 1).clip(*pt_word.RANGE_GEV)
        dxy_cm = np.where(known, taught.get("dxy", 0), 0).clip(DXY.lowest, DXY.highest)
        return np.column_stack([np.log2(pt_gev), data.q_over_pt, dxy_cm]), known

    def quality(self, data: Tracks, columns: Columns) -> float:
        """The rate at the cut that these same tracks give. NaN if their spectrum gives none."""
        spectrum = Spectrum.of(data.pt_gev, Bootstrap.of(len(data)))
        rates = trigger.rate_at_equal_efficiency(data.pt_gev, columns["pt"], spectrum)
        return 1000 * float(rates[0])

    def _valid_bits(self, tracks: Tracks) -> np.ndarray:
        valid = _hit_values(tracks)[:, :, 0].astype(int)
        return valid @ 2 ** np.arange(valid.shape[1])


def ports_for(teacher: Any) -> MuonPorts:
    alignment = getattr(teacher, "alignment", None)
    return MuonPorts([], teacher.inputs.words, alignment and alignment.terms.tolist())


def _hit_values(tracks: Tracks) -> np.ndarray:
    """(tracks, hits, words), in the order of `HITS` and `HIT_WORDS`."""
    if tracks.words == "study":
        values = tracks.hits[:, : len(CSC_SLOTS), _HIT_FIELDS]
    else:
        filled = [np.take(s, tracks.hits[:, s, MASK].argmin(axis=1)) for s in STATION_SLOTS]
        slots = np.column_stack(filled)
        hits = np.take_along_axis(tracks.hits, slots[..., None], axis=1)
        values = np.dstack([hits[..., _HIT_FIELDS], slots >= len(CSC_SLOTS)])
    values[:, :, 0] = 1 - values[:, :, 0]
    return values
