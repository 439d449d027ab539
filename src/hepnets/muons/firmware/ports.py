"""Hit words in; the charge and a pT word out."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from hepnets.data.rows import Columns
from hepnets.export.firmware.words import Word, digitised
from hepnets.muons.inputs import HIT_UNITS, TrackInputs
from hepnets.muons.judging import trigger
from hepnets.muons.judging.spectrum import Spectrum
from hepnets.muons.tracks import BEND, CSC_SLOTS, FRONT, MASK, PHI, RING, THETA, Tracks
from hepnets.reporting.bootstrap import Bootstrap

PT_STEP_GEV = 0.5
_UNSEEN = "0 for stations that training never saw"
PT_WORD = Word("pt", 9, False, f"pT in steps of {PT_STEP_GEV} GeV, saturating; {_UNSEEN}")
HIT_WORDS = (
    Word("valid", 1, False, "1 if the station has a hit; if 0, its other words have no effect"),
    Word("phi", 13, False, f"φ, in units of {HIT_UNITS['phi']}"),
    Word("theta", 7, False, f"θ, in units of {HIT_UNITS['theta']}"),
    Word("bend", 10, True, "the bend as in the data files, rounded"),
    Word("ring", 3, False, "the ring number, 1 to 4"),
    Word("front", 1, False, "1 for a front chamber, 0 for a rear one"),
)
_HIT_FIELDS = [MASK, PHI, THETA, BEND, RING, FRONT]


@dataclass(frozen=True)
class MuonPorts:
    known: list[int]  # the values of `Tracks.combination` that get a pT

    inputs: ClassVar = tuple(
        replace(word, name=f"{slot.lower().replace('/', '')}_{word.name}")
        for slot in CSC_SLOTS
        for word in HIT_WORDS
    )
    outputs: ClassVar = (Word("charge", 1, False, "1 for a negative muon, 0 for positive"), PT_WORD)
    takes: ClassVar = TrackInputs(times=False)
    quality_name: ClassVar = f"{trigger.MAIN_THRESHOLD_GEV} GeV rate (‰)"

    def fitted_to(self, train: Tracks, taught: Columns) -> Self:
        return type(self)(np.unique(train.combination[np.isfinite(taught["pt"])]).tolist())

    def encode(self, data: Tracks) -> np.ndarray:
        values = self.takes.batches(data)(slice(None))["hits"][:, :, _HIT_FIELDS]
        values[:, :, 0] = 1 - values[:, :, 0]
        return digitised(values.reshape(len(data), len(self.inputs)), self.inputs)

    def decode(self, words: np.ndarray) -> Columns:
        negative, pt_word = words.T
        measured = np.where(pt_word > 0, np.float32(1), np.float32(np.nan))
        return {
            "pt": measured * pt_word * PT_STEP_GEV,
            "charge": measured * (1 - 2 * negative),
            "pt_word": pt_word,
            "charge_word": negative,
        }

    def targets(self, data: Tracks, taught: Columns) -> tuple[np.ndarray, np.ndarray]:
        """The teacher's log₂ pT and the true charge, which not every teacher gives."""
        known = np.isfinite(taught["pt"]) & np.isin(data.combination, self.known)
        pt_gev = np.where(known, taught["pt"], 1).clip(1, PT_WORD.highest * PT_STEP_GEV)
        return np.column_stack([np.log2(pt_gev), np.sign(data.q_over_pt)]), known

    def quality(self, data: Tracks, columns: Columns) -> float:
        """The rate at the cut that these same tracks give. NaN if their spectrum gives none."""
        spectrum = Spectrum.of(data.pt_gev, Bootstrap.of(len(data)))
        rates = trigger.rate_at_equal_efficiency(data.pt_gev, columns["pt"], spectrum)
        return 1000 * float(rates[0])
